import gc
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import hyperbranch as hb
from hyperbranch.runtime.hardware import keep_freed_memory

SHARED = Path(__file__).resolve().parents[2] / "shared"

# xdist's workers inherit these. They share the cores, so their threads must not spin while waiting.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
gc.set_threshold(50_000)  # these two as the command line has them, which saves time
keep_freed_memory()
# A job that a script puts in the background ignores Ctrl-C, and its children would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout. Tests that need it skip without it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def _fresh_logger():
    """The command line sets up the logger for its whole process."""
    yield
    logger = logging.getLogger("hyperbranch")
    logger.handlers = []
    logger.setLevel(logging.NOTSET)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its `status`, `out` and `err`."""
    from hyperbranch.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture
def start():
    """Starts `python -m …` in a process of its own, which is killed when the test ends."""
    started = []

    def run(module, *arguments, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def groups(tmp_path_factory):
    """A folder with every kind of table for 120 nodes in 4 groups, which each task can learn."""
    folder = tmp_path_factory.mktemp("groups")
    rng = np.random.default_rng(0)
    group = np.arange(120) % 4
    ids = np.array(["007", "7", "NA", *(f"n{i}" for i in range(3, 120))])
    chance = np.where(group[:, None] == group, 0.25, 0.01)
    source, target = np.nonzero(np.triu(rng.random(chance.shape) < chance, 1))
    features = np.eye(4, 6)[group] + rng.normal(0, 0.5, (120, 6))
    leaves = [(f"g{g}.{i}", f"g{g}") for g in range(4) for i in range(3)]
    noted = [(ids[n], f"g{group[n]}.{i}") for n in range(100) for i in rng.permutation(3)[:2]]
    tables = {
        "edges": pd.DataFrame({"source": ids[source], "target": ids[target]}),
        "features": pd.DataFrame({"node": ids} | {f"f{i}": f for i, f in enumerate(features.T)}),
        "classes": pd.DataFrame({"node": ids, "class": np.array(list("abcd"))[group]})[:80],
        "taxonomy": pd.DataFrame(
            leaves + [(f"g{g}", "all") for g in range(4)], columns=["child", "parent"]
        ),
        "annotations": pd.DataFrame(noted, columns=["node", "label"]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, float_format="%.3f")
    return folder


@pytest.fixture(scope="session")
def inputs(groups):
    """The arguments that give `fit` and `evaluate` each task on `groups`."""
    edges, features = groups / "edges.tsv", ["--features", groups / "features.tsv"]
    labels = ["--taxonomy", groups / "taxonomy.tsv", "--annotations", groups / "annotations.tsv"]
    return {
        "classes": ["classes", edges, *features, "--classes", groups / "classes.tsv"],
        "links": ["links", edges, *features],
        "labels": ["labels", edges, *labels],
    }


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file of the given name, and returns its path."""

    def to_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return to_file


@pytest.fixture(scope="session")
def fit(groups):
    """Fits a method for a task on `groups`, briefly where it has epochs and none are given."""
    from hyperbranch.models.registry import find_method

    graph = hb.read_graph(groups / "edges.tsv", features=groups / "features.tsv")
    labelling = groups / "taxonomy.tsv", groups / "annotations.tsv"
    kinds = {
        "classes": (hb.NodeClassifier, [groups / "classes.tsv"]),
        "links": (hb.LinkPredictor, labelling),
        "labels": (hb.LabelPredictor, labelling),
    }

    def run(task, method="auto", settings=None, graph=graph, **options):
        if (
            method == "auto"
            or "epochs" in find_method(task, method).model.settings_class.model_fields
        ):
            settings = {"epochs": 12} | (settings or {})
        if method == "auto" and task != "labels" and not {"methods", "blend"} & {*settings}:
            settings = {"rounds": 15} | settings
        kind, tables = kinds[task]
        return kind(method, settings=settings, **{"jobs": 1} | options).fit(graph, *tables)

    return run


@pytest.fixture
def spelt():
    """A graph from words such as "ab bc:7", where 7 is a weight."""

    def build(text, weights="ignore", nodes=None):
        rows = [(word[0], word[1], *map(float, word.split(":")[1:])) for word in text.split()]
        return hb.Graph.from_edges(rows, weights=weights, nodes=nodes)

    return build


@pytest.fixture
def hubby():
    """A random graph with triangles, leaves and hubs, whose edges have weights."""

    def build(seed, weights="ignore", nodes=40, hub_share=0.6):
        rng = np.random.default_rng(seed)
        graph = nx.powerlaw_cluster_graph(nodes, 1 + seed % 4, 0.4, seed=seed)
        for hub in rng.choice(nodes, 3):
            graph.add_edges_from((hub, x) for x in range(nodes) if rng.random() < hub_share)
        graph.add_edges_from((rng.integers(nodes), leaf) for leaf in range(nodes, nodes + 5))
        rows = [(int(u), int(v), rng.uniform(0.2, 5)) for u, v in graph.edges if u != v]
        return hb.Graph.from_edges(rows, weights=weights)

    return build
