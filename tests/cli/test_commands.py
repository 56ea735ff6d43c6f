import io
import json
import re
import signal
import subprocess
import sys
import time

import networkx as nx
import pandas as pd
import pytest

import hyperbranch as hb

BRIEF = {task: ["--set=epochs=4", "--set=rounds=10"] for task in ("classes", "links")}
BRIEF["labels"] = ["--set=epochs=4"]
HEADERS = {
    "classes": "node class probability",
    "links": "source target score probability rank support",
    "labels": "node label name score probability rank support degree known_labels "
    "exact_probability label_size label_ap recorded",
}


@pytest.mark.slow
@pytest.mark.parametrize("task", HEADERS)
def test_new_process_predicts_what_the_fit_would(cli, start, inputs, tmp_path, task):
    model = tmp_path / "model.hb"
    fitted = cli("fit", *inputs[task], *BRIEF[task], "-o", model)
    assert (fitted.status, fitted.out) == (0, "")
    assert "rows read" in fitted.err
    assert "the best simple rival" in fitted.err
    assert len(fitted.err.splitlines()) <= 25
    printed = start("hyperbranch", "predict", model).communicate()[0]
    assert printed == cli("predict", model).out
    table = pd.read_csv(io.StringIO(printed), sep="\t", dtype=str, keep_default_na=False)
    assert table.columns.tolist() == HEADERS[task].split()
    assert {"007", "7", "NA"} < set(table.iloc[:, 0])


@pytest.mark.slow
@pytest.mark.parametrize("task", HEADERS)
def test_exported_config_repeats_the_fit(cli, inputs, tmp_path, task):
    first, second = tmp_path / "first.hb", tmp_path / "second.hb"
    told = cli("fit", *inputs[task], *BRIEF[task], "--verbose", "-o", first).err
    cli("export", first, "-o", tmp_path / "c.toml")
    assert (tmp_path / "c.toml").read_text() in told
    cli(
        "fit",
        *inputs[task],
        "--config",
        tmp_path / "c.toml",
        "-o",
        second,
    )
    assert cli("predict", first).out == cli("predict", second).out != ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "metric"), [("classes", "accuracy"), ("links", "auroc"), ("labels", "fmax")]
)
def test_evaluate_prints_json(cli, inputs, task, metric):
    done = cli("evaluate", *inputs[task], *BRIEF[task], "--seeds", "2", "--json")
    auto, *rivals = json.loads(done.out)["results"]
    assert len(auto["metrics"][metric]["values"]) == 2
    assert auto["method"] == "auto"
    assert len(rivals) >= 2


def test_inspect_counts_and_calls_delta_a_lower_bound(cli, inputs):
    facts = json.loads(cli("inspect", *inputs["labels"][1:], "--json").out)
    assert [facts[name] for name in ("nodes", "labels", "taxonomy_edges", "annotations")] == [
        120,
        17,
        16,
        200,
    ]
    assert "a lower bound" in cli("inspect", inputs["labels"][1]).out


@pytest.mark.parametrize(
    ("command", "attribute"), [("curvature", "name"), ("communities", "community")]
)
def test_ricci_commands_write_graphml(cli, write, tmp_path, command, attribute):
    cli(command, write("edges.tsv", "<a>\tb&c\nb&c\td\n"), "-o", tmp_path / "x.graphml")
    back = nx.read_graphml(tmp_path / "x.graphml")
    assert back.edges["<a>", "b&c"]["curvature"] == 0.5
    assert attribute in back.nodes["d"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("curvature bad.tsv", "bad.tsv, line 2"),
        ("curvature absent.tsv", "absent.tsv"),
        ("fit links good.tsv --method nothing", "The methods are"),
        ("fit links good.tsv --device cuda:99", "cannot use device"),
        ("predict good.tsv", "good.tsv: this is not a whole hyperbranch model"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_earlier_output(
    cli, write, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    write("bad.tsv", "a\tb\nc\n"), write("good.tsv", "a\tb\n")
    earlier = write("out.dat", "earlier")
    done = cli(*words.split(), "-o", earlier)
    assert (done.status, earlier.read_text()) == (2, "earlier")
    assert message in done.err


@pytest.mark.slow
def test_help_and_curvature_never_import_torch(groups):
    for words in ["--help"], ["curvature", groups / "edges.tsv"]:
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "hyperbranch", *words],
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        assert "typer" in imports
        assert "torch" not in imports


@pytest.mark.slow
def test_ctrl_c_stops_a_long_curvature_run(start, write, tmp_path):
    edges = write(
        "dense.txt",
        "".join(
            f"{u} {v} {1 + u * v % 7}\n" for u, v in nx.gnm_random_graph(900, 200_000, seed=0).edges
        ),
    )
    process = start(
        "hyperbranch", "curvature", edges, "--weights", "length", "-o", tmp_path / "out.tsv"
    )
    process.stderr.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 130
    assert not (tmp_path / "out.tsv").exists()


@pytest.mark.slow
def test_demo_prints_named_predictions_and_leaves_examples(cli, tmp_path):
    done = cli("demo", "-o", tmp_path)
    assert "kiwi" in done.out
    shown = re.findall(r"\d\.\d\d +(yes|no) +\d+ of \d+ partners", done.out)
    assert len(shown) == 10
    assert shown.count("yes") >= 7
    true, expected = re.search(r"(\d+) of 500 are true, .* expected (\d+)", done.out).groups()
    assert 2 / 3 < int(true) / int(expected) < 3 / 2
    model = hb.load(tmp_path / "model.hb")
    assert model.scores["mrr"].idxmax() == 0
    assert len(model.embeddings().query("id == 'kiwi'")) > 1
    assert (tmp_path / "report.html").stat().st_size < 15e6
