import gzip
import random

import numpy as np
import obonet
import pytest
from scipy import io, sparse

import hyperbranch as hb
from hyperbranch.io.inputs import read_labelling

OBO = r"""format-version: 1.2

[Term]
id: R
name: the root

[Term]
id: A
name: first\! {source="x"} ! a comment
alt_id: OLD
is_a: R ! the root
relationship: part_of B

[Term]
id: B
is_a: R
relationship: has_part A

[Term]
id: GONE
is_obsolete: true
replaced_by: A

[Term]
id: VAGUE
is_obsolete: true
consider: A

[Term]
id: B
is_a: ABSENT

[Typedef]
id: part_of
is_a: R
"""


def gaf(*rows):
    """Each row is a symbol, a term, and perhaps qualifiers and evidence."""
    lines = ["!gaf-version: 2.2"]
    for symbol, term, *others in map(str.split, rows):
        qualifiers, evidence = [*others, *["involved_in", "IDA"][len(others) :]]
        lines.append(
            "\t".join(
                ["DB", f"P:{symbol}", symbol, qualifiers, term, "ref", evidence, "", "P", *[""] * 8]
            )
        )
    return "\n".join(lines) + "\n"


GRAPHML = """<?xml version="1.0"?>
<graphml><key id="w" for="edge" attr.name="weight"/><graph edgedefault="directed">
<node id="a"/><node id="b"/><node id="lone"/>
<edge source="a" target="b"><data key="w">2</data></edge>
</graph></graphml>
"""
MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n% note\n4 4 2\n2 1 1.5\n3 2 2\n"


@pytest.fixture
def annotate(write):
    graph = hb.Graph.from_edges([("g1", "g2"), ("g2", "g3"), ("g3", "NOT3")])

    def read(*rows, evidence="all"):
        annotations = hb.read_annotations(write("x.gaf", gaf(*rows)), evidence=evidence)
        return graph, write("x.obo", OBO), annotations

    return read


def pairs(problem):
    nodes, labels = problem.direct.nonzero()
    return set(zip(problem.graph.ids[nodes], problem.taxonomy.ids[labels], strict=True))


def test_obo_keeps_live_terms_and_only_ancestry(write, caplog):
    taxonomy = hb.read_taxonomy(write("x.obo", OBO))
    assert taxonomy.names.tolist() == ["first!", "B", "the root"]
    assert taxonomy.ids[taxonomy.edges].tolist() == [["A", "B"], ["A", "R"], ["B", "R"]]
    assert "undeclared parent" in caplog.text
    assert "ABSENT" in caplog.text


def test_true_cycle_is_named(write):
    with pytest.raises(hb.InputError, match="A → B → A"):
        hb.read_taxonomy(write("x.obo", OBO.replace("has_part", "part_of")))


def test_denied_label_is_never_suggested_and_a_conflict_is_reported(annotate, caplog):
    given = annotate("g1 B", "g1 B NOT|involved_in", "g2 B NOT", "NOT3 A")
    assert pairs(read_labelling(*given)) == {("g1", "B"), ("NOT3", "A")}
    assert "1 conflict" in caplog.text
    predicted = hb.LabelPredictor("frequency").fit(*given).predict(["g2", "g3"], top="all")
    assert set(zip(predicted["node"], predicted["label"], strict=True)) == {
        ("g3", "A"),
        ("g3", "B"),
    }


def test_retired_terms_follow_their_successor_or_give_their_reason(annotate, caplog):
    problem = read_labelling(*annotate("g1 OLD", "g2 GONE", "g3 VAGUE", "NOT3 NEVER"))
    assert pairs(problem) == {("g1", "A"), ("g2", "A")}
    assert list(problem.graph.inputs[-1].dropped.values()) == [1, 1]
    assert "column 3" in caplog.text


@pytest.mark.parametrize(
    ("evidence", "kept"), [("all", {"g1", "g2"}), ("experimental", {"g1"}), ("iea", {"g2"})]
)
def test_evidence_filters_and_nd_always_goes(annotate, evidence, kept):
    problem = read_labelling(*annotate("g1 A", "g2 A x IEA", "g3 A x ND", evidence=evidence))
    assert {node for node, _ in pairs(problem)} == kept


def test_no_overlap_shows_both_sides_and_suggests_aliases(annotate, write):
    graph, taxonomy, _ = annotate("g1 A")
    with pytest.raises(hb.InputError, match=r"'SPAC1'.*'NOT3'.*aliases="):
        read_labelling(graph, taxonomy, write("x.gmt", "A\tdescription\tSPAC1\tSPAC2\n"))


def test_shared_alias_is_reported_and_dates_are_explained(annotate, caplog):
    graph, taxonomy, _ = annotate("g1 A")
    graph = hb.read_graph(graph, aliases=[("g1", "one"), ("g2", "twin"), ("g3", "twin")])
    assert pairs(
        read_labelling(graph, taxonomy, [("one", "A"), ("twin", "A"), ("1-Mar", "A")])
    ) == {("g1", "A")}
    assert "fits several nodes" in caplog.text
    assert "look like dates (1-Mar)" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "nodes", "edges"),
    [
        ("x.sif", "a pp b c\nlone\n", 4, 2),
        ("x.sif", "a b\tpp\tc d\nlone one\n", 3, 1),
        ("x.graphml", GRAPHML, 3, 1),
        ("x.mtx", MATRIX, 4, 2),
    ],
)
def test_network_formats_keep_lone_nodes(write, name, content, nodes, edges):
    graph = hb.read_graph(write(name, content))
    assert (graph.n_nodes, graph.n_edges) == (nodes, edges)


def test_matrix_market_comes_back_as_scipy_wrote_it(tmp_path):
    upper = sparse.triu(sparse.random_array((30, 30), density=0.2, rng=0), 1)
    io.mmwrite(tmp_path / "x.mtx", upper + upper.T)
    graph = hb.read_graph(tmp_path / "x.mtx", weights="length")
    np.testing.assert_allclose(graph.matrix(graph.weights).toarray(), (upper + upper.T).toarray())


def test_sparse_features_stay_sparse_and_pickles_are_refused(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.eye_array(3, format="csr"))
    assert sparse.issparse(hb.read_graph([("0", "1")], features=tmp_path / "x.npz").features)
    np.save(tmp_path / "x.npy", np.array([[{}], [{}]], object))
    with pytest.raises(hb.InputError, match="pickle"):
        hb.read_graph([("0", "1")], features=tmp_path / "x.npy")


SAMPLES = {
    "x.csv": (
        'Title\n,source,target,weight\n0,"a b",c,1.5\n1,c,d,2\n',
        lambda path: hb.read_graph(path, weights="length"),
    ),
    "x.txt": (
        "# note\na b {'weight': 2}\nb c {'weight': 3}\n",
        lambda path: hb.read_graph(path, weights="length"),
    ),
    "x.sif": ("a pp b c\nlone\n", hb.read_graph),
    "x.mtx": (MATRIX, lambda path: hb.read_graph(path, weights="length")),
    "x.graphml": (GRAPHML, lambda path: hb.read_graph(path, weights="length")),
    "x.obo": (OBO, hb.read_taxonomy),
    "x.gaf": (gaf("g1 A", "g2 B NOT"), hb.read_annotations),
    "x.gmt": ("A\tabout\tg1\tg2\nB\t\tg1\n", hb.read_annotations),
    "taxonomy.tsv": ("child\tparent\tname\na\tb\tx\nb\tc\ty\n", hb.read_taxonomy),
    "features.csv": (
        "node,f0,f1\na,1,2\nb,3,4\n",
        lambda path: hb.read_graph([("a", "b")], features=path),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_file_gives_a_result_or_an_input_error(write, name):
    (sample, read), rng, refused = SAMPLES[name], random.Random(0), 0
    scraps = [*'\t\n\r ,;"#!\\{}[]<>&%:=-.0', "", "", "9" * 30, "1e999", "é", "²", "\x00", "\x0c"]
    for _ in range(400):
        text = sample
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(text) + 1)
            text = (
                text[:at]
                + rng.choice([*scraps, text[: rng.randint(0, 20)]])
                + text[at + rng.choice([0, 1, 1, 9]) :]
            )
        try:
            read(write(name, text))
        except hb.InputError:
            refused += 1
    assert 0 < refused < 400


def chain(length):
    return "child\tparent\n" + "".join(f"t{at + 1}\tt{at}\n" for at in range(length))


PAST_A_LIMIT = {
    "line.tsv": lambda: "a\t" + "b" * 2**25,
    "bomb.tsv.gz": lambda: gzip.compress(b"a\tb\n" * 2**20) * 100,
    "size.mtx": lambda: (
        "%%MatrixMarket matrix coordinate pattern general\n9999999999 9999999999 1\n1 2\n"
    ),
    "entity.graphml": lambda: (
        '<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "aaaa">]><graphml>&a;</graphml>'
    ),
    "taxonomy.tsv": lambda: chain(50_000),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(write, start, name):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    option = ["--taxonomy"] * (name == "taxonomy.tsv")
    process = start(
        "hyperbranch", "inspect", *option, write(name, PAST_A_LIMIT[name]()), preexec_fn=cap
    )
    message = process.communicate()[1]
    assert process.returncode == 2
    assert name in message
    assert "limit" in message or "entities" in message


@pytest.mark.slow
def test_chain_of_5000_terms_is_within_the_limits(write):
    assert hb.read_taxonomy(write("chain.tsv", chain(4_999))).ancestors.nnz == 5_000 * 5_001 // 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least", "nodes", "edges"),
    [
        ("formats/galFiltered.sif", None, 330, 358),
        ("formats/galFiltered.graphml", None, 331, 361),
        ("formats/chesapeake.mtx", None, 39, 170),
        ("hubs/email-Enron.txt.gz", None, 36_692, 183_831),
        ("hubs/BlogCatalog-edges.csv.gz", None, 10_312, 333_983),
        ("yeast/4932.protein.physical.links.v12.0.txt.gz", None, 5_925, 176_303),
        ("yeast/4932.protein.physical.links.v12.0.txt.gz", 700, 5_925, 43_030),
    ],
)
def test_published_networks_have_their_known_counts(shared, name, least, nodes, edges):
    graph = hb.read_graph(shared / name, min_weight=least)
    assert (graph.n_nodes, graph.n_edges) == (nodes, edges)


@pytest.mark.slow
def test_published_ontologies_and_sets_have_their_known_counts(shared):
    whole, process = (
        hb.read_taxonomy(shared / "yeast/go-basic.obo.gz", namespace=n)
        for n in (None, "biological_process")
    )
    assert [(t.n_labels, len(t.edges)) for t in (whole, process)] == [
        (43_789, 77_825),
        (28_429, 57_378),
    ]
    sets = hb.read_annotations(shared / "formats/bp_goslim.gmt")
    assert (len(set(sets.labels)), len(set(sets.nodes)), len(sets.nodes)) == (57, 4_628, 8_047)


def test_obo_agrees_with_obonet(shared):
    path = shared / "formats/goslim_generic.obo"
    ours, theirs = hb.read_taxonomy(path), obonet.read_obo(path)
    edges = {(child, parent) for child, parent, kind in theirs.edges if kind in ("is_a", "part_of")}
    assert set(map(tuple, ours.ids[ours.edges])) == edges
    assert dict(zip(ours.ids, ours.names, strict=True)) == dict(theirs.nodes(data="name"))
    assert (ours.n_labels, len(edges), ours.is_root.sum()) == (149, 213, 3)
