"""The names in a query: which of them match, and what is said of the others."""

import pytest

import hyperbranch as hb

SYMBOLS = {"a": "CDC28", "b": "TEF1", "c": "TEF2", "d": "Abc1", "e": "ABC1"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "model.hb"
    rows = [
        f"DB\t{node}\t{symbol}\tenables\tGO:{1 + (node > 'b')}\tr\tIDA\t\tP\t\t\t\t\t\tDB\n"
        for node, symbol in SYMBOLS.items()
    ]
    path.with_name("x.gaf").write_text("".join(rows))
    graph = hb.read_graph(
        list(zip("abcd", "bcde", strict=True)),
        aliases=[("c", "TEF1"), ("a", "shared"), ("b", "shared")],
    )
    taxonomy = [("GO:1", "GO:0", "mitosis"), ("GO:2", "GO:0", "translation")]
    hb.LabelPredictor("vote").fit(graph, taxonomy, path.with_name("x.gaf")).save(path)
    return path


def test_symbol_wins_over_an_alias_and_another_letter_case_matches(model):
    assert hb.load(model).predict(["cdc28", "TEF1"], top=1)["node"].tolist() == ["a", "b"]


def test_every_failing_name_is_listed_and_skip_unknown_goes_on(model, cli, write):
    command = "predict", model, "--nodes", write("q.txt", "shared\nCDC82\nabc1\nTEF2\n")
    refused, skipped = cli(*command), cli(*command, "--skip-unknown")
    assert (refused.status, "--skip-unknown" in refused.err, skipped.status) == (2, True, 0)
    for done in refused, skipped:
        assert "line 1: 'shared' is ambiguous: it fits a (CDC28), b (TEF1)" in done.err
        assert "line 2: 'CDC82' is an unknown node. Did you mean a (CDC28)?" in done.err
        assert "line 3: 'abc1' is ambiguous: it fits d (Abc1), e (ABC1)" in done.err
    assert {line.split("\t")[0] for line in skipped.out.splitlines()[1:]} == {"c"}


def test_misspelt_label_gets_its_near_match_and_the_keyword(model):
    with pytest.raises(hb.InputError, match=r"skip_unknown=True\n.*mean GO:1 \(mitosis\)"):
        hb.load(model).predict(labels=["translation", "mitossis"])
