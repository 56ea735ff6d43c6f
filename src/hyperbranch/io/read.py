"""Reading a network, a taxonomy and annotations, each in the format that it has."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hyperbranch.data.adapters import library_rows
from hyperbranch.data.annotations import EXPERIMENTAL, Annotations
from hyperbranch.data.building import EdgeRows
from hyperbranch.data.graph import Graph, Weighting, build_graph
from hyperbranch.data.ids import first_rows, number_ids, objects
from hyperbranch.data.matching import admit_nodes, with_aliases, with_features
from hyperbranch.data.summary import InputSummary
from hyperbranch.data.taxonomy import Taxonomy, build_taxonomy
from hyperbranch.errors import InputError
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.dates import read_dates
from hyperbranch.io.readers.edge_list import read_edge_list
from hyperbranch.io.readers.gaf import is_gaf, read_gaf, says_not
from hyperbranch.io.readers.gmt import read_gmt
from hyperbranch.io.readers.graphml import read_graphml
from hyperbranch.io.readers.matrices import read_matrix
from hyperbranch.io.readers.matrix_market import read_matrix_market
from hyperbranch.io.readers.obo import read_obo
from hyperbranch.io.readers.sif import read_sif
from hyperbranch.io.readers.table import is_path, read_table
from hyperbranch.io.readers.text import Text
from hyperbranch.io.sources.esm import DEFAULT_MODEL
from hyperbranch.io.sources.read import SourceReader, edge_rows_of, named_networks
from hyperbranch.runtime.parallel import count_jobs

_OTHER_CODES = "IBA IBD IKR IRD ISS ISO ISA ISM IGC RCA TAS NAS IC IEA"


def read_graph(
    source: Any,
    *,
    nodes: Any = None,
    features: Any = None,
    aliases: Any = None,
    columns: str | Sequence[str] | None = None,
    weights: Weighting | None = "ignore",
    min_weight: float | None = None,
    networks: Any = None,
    text: Any = None,
    sequences: Any = None,
    sequence_model: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> Graph:
    """Read a network from a DataFrame, or from a table, SIF, GraphML or Matrix Market file.

    `nodes` and `features` may add nodes, and `aliases` gives them other names. `columns` picks
    the source, the target and perhaps the weight, by name or by number from 1. `weights` says what
    a weight means, or is None for strengths if there are any. `min_weight` drops lighter edges.

    These further sources may add nodes too. `networks` lists other networks, whose weights are
    strengths. `text` is a table of `node text`. `sequences` is a FASTA file of proteins, which
    the ESM-2 model `sequence_model` reads on `device` with `jobs` threads.
    """
    if sequence_model is not None and sequences is None:
        raise InputError("--sequence-model reads sequences, and there is no --sequences")
    if isinstance(source, Graph):
        if columns is not None or weights not in ("ignore", None) or min_weight is not None:
            raise InputError("columns and weights are chosen when a Graph is made, and not after")
        graph, inputs = source, []
    else:
        rows = read_edge_rows(source, columns)
        if weights is None:
            weights = "ignore" if rows.weights is None else "strength"
        graph = build_graph(rows, weights, min_weight)
        inputs, graph = list(graph.inputs), replace(graph, inputs=())
    other_names = None if aliases is None else read_table(aliases, schemas.ALIASES)

    def named(graph: Graph, summary: InputSummary) -> Graph:
        if other_names is None:
            return graph
        return with_aliases(
            graph, other_names["node"], other_names["alias"], summary, other_names.show
        )

    if any(given is not None for given in (nodes, features, networks, text, sequences)):
        graph = named(graph, InputSummary("aliases", other_names.name if other_names else "", ""))
    if nodes is not None:
        listed = read_table(nodes, schemas.NODES)
        graph, _ = admit_nodes(graph, listed["node"], listed.summary, listed.show)
        inputs.append(listed.summary)
    if features is not None:
        graph = _add_features(graph, features, inputs)
    reader = SourceReader(graph, other_names, inputs)
    for name, network in named_networks(networks):
        rows = edge_rows_of(network) if isinstance(network, Graph) else read_edge_rows(network)
        reader.add_network(rows, name)
    if text is not None:
        reader.add_text(text)
    if sequences is not None:
        model = os.fspath(sequence_model or DEFAULT_MODEL)
        reader.add_sequences(sequences, model, device, count_jobs(jobs))
    graph = reader.graph
    if other_names is not None:  # again, for the nodes that were added
        graph = named(graph, other_names.summary)
        inputs.append(other_names.summary)
    for summary in inputs:
        summary.announce()
    return replace(graph, inputs=(*graph.inputs, *inputs)) if inputs else graph


def read_more_edges(source: Any, like: Graph) -> Graph:
    """Edges to add to a graph, whose weights mean and are filtered as that graph's were."""
    rows = read_edge_rows(source)
    if rows.weights is None and like.weighting != "ignore":
        raise InputError(
            f"the model's edges have a {like.weighting}. Give {rows.name} a third column"
        )
    least = None if rows.weights is None else like.min_weight
    if like.weighting == "ignore" and least is None and rows.weights is not None:
        rows.summary.notes.append("the weights are ignored, as the model has none")
        rows.weights = None
    graph = build_graph(rows, like.weighting, least)
    rows.summary.announce()
    return graph


def read_taxonomy(source: Any, *, namespace: str | None = None) -> Taxonomy:
    """Read an OBO file, or a table of `child parent [name]`. `namespace` keeps one of an OBO."""
    if isinstance(source, Taxonomy) and namespace is None:
        return source
    source = Text(source) if is_path(source) else source
    if isinstance(source, Text) and (source.suffix == ".obo" or "[Term]" in source.head):
        taxonomy = read_obo(source, namespace)
    elif namespace is not None:
        raise InputError("only an OBO file has namespaces. Leave --namespace out")
    else:
        taxonomy = _read_taxonomy_table(source)
    for summary in taxonomy.inputs:
        summary.announce()
    return taxonomy


def read_annotations(
    source: Any, *, evidence: str | Sequence[str] = "all", hints: bool = False
) -> Annotations:
    """Read a GAF or GMT file, or a table of `node label`.

    `evidence` is "all", "experimental", or codes. ND always goes, and NOT always counts. With
    `hints`, the rows that the evidence or the taxonomy's namespace sets aside inform the model
    without being predicted, and so do a GAF's descriptions.
    """
    wanted = _evidence_codes(evidence)
    if not isinstance(source, Annotations):
        source = _read_annotation_rows(Text(source) if is_path(source) else source)
    if not len(source.nodes):
        raise InputError(f"{source.summary.source} is empty: it has no annotations")
    if hints:
        source = replace(source, hints=True)
    if wanted is None:
        return source
    if source.evidence is None:
        raise InputError(f"{source.summary.source} has no evidence codes. Leave --evidence out")
    return replace(source, wanted=wanted)


def read_edge_rows(source: Any, columns: str | Sequence[str] | None = None) -> EdgeRows:
    """The edges of a file, a table or another library's graph, as listed and with direction."""
    if not is_path(source):
        if (rows := library_rows(source)) is None:
            return read_edge_list(source, columns)
        if columns is not None:
            raise InputError(f"{rows.name} is not a table. Leave --columns out")
        return rows
    text = Text(source)
    reader: Callable[[Text], EdgeRows]
    if text.suffix == ".sif":
        reader = read_sif
    elif text.suffix == ".mtx" or text.starts_with("%%matrixmarket"):
        reader = read_matrix_market
    elif text.suffix == ".graphml" or text.starts_with("<?xml", "<graphml"):
        reader = read_graphml
    else:
        return read_edge_list(text, columns)
    if columns is not None:
        raise InputError(f"{text.name} is not a table, so it has no columns. Leave --columns out")
    return reader(text)


def _add_features(graph: Graph, source: Any, inputs: list[InputSummary]) -> Graph:
    if is_path(source) and Path(source).suffix.lower() in (".npy", ".npz"):
        name, (ids, matrix) = os.fspath(source), read_matrix(Path(source))
    elif isinstance(source, np.ndarray) or sparse.issparse(source):
        name, ids, matrix = "the matrix of features", objects(range(source.shape[0])), source
    else:
        table = read_table(source, schemas.FEATURES)
        inputs.append(table.summary)
        values = table.floats(table["others"], "feature")
        return with_features(graph, table["node"], values, table.summary, table.show)
    inputs.append(InputSummary("features", name, f"a matrix of shape {matrix.shape}", len(ids)))
    return with_features(graph, ids, matrix, inputs[-1], lambda row: f"node {ids[row]}")


def _read_taxonomy_table(source: Any) -> Taxonomy:
    """A row without a parent declares a root, and can name it."""
    table = read_table(source, schemas.TAXONOMY, blank=("parent",))
    children, parents = table["child"], table["parent"]
    ids, codes = number_ids(np.concatenate([children, parents]))
    keys = codes[: len(table)].astype(np.int64) * len(ids) + codes[len(table) :]
    repeated = first_rows(keys) != np.arange(len(table))
    kept = table.summary.drop_rows(np.ones(len(table), bool), repeated, "a duplicate", table.show)
    names: dict[object, str] = {}
    if "name" in table.columns:
        names = {
            c: str(name)
            for c, name in sorted(zip(children, table["name"], strict=True), key=str)
            if name
        }
    kept &= parents != ""
    taxonomy = build_taxonomy(table.name, children, names, children[kept], parents[kept])
    return replace(taxonomy, inputs=(table.summary,))


def _read_annotation_rows(source: Any) -> Annotations:
    if isinstance(source, Text) and source.suffix == ".gmt":
        return read_gmt(source)
    if isinstance(source, Text) and is_gaf(source):
        return read_gaf(source)
    table = read_table(source, schemas.ANNOTATIONS)
    negated = np.array([*map(says_not, table.columns.get("qualifier", [""] * len(table)))], bool)
    evidence = table.columns.get("evidence")
    if evidence is not None:
        evidence = objects([str(code).upper() for code in evidence])
    dates = None
    if "date" in table.columns:
        dates, notes = read_dates(table["date"], table.place)
        table.summary.notes += notes
    return Annotations(
        table["node"], table["label"], negated, evidence, table.summary, table.place, dates=dates
    )


def _evidence_codes(evidence: str | Sequence[str]) -> tuple[str, ...] | None:
    listed = evidence.replace(",", " ").split() if isinstance(evidence, str) else evidence
    codes = [code.upper() for code in listed]
    if codes == ["ALL"]:
        return None
    known = [*EXPERIMENTAL, *_OTHER_CODES.split()]
    if not codes or set(codes) - {*known, "EXPERIMENTAL"}:
        raise InputError(
            f"evidence is all, experimental, or codes among {','.join(known)}, and not {evidence!r}"
        )
    return (*codes, *EXPERIMENTAL) if "EXPERIMENTAL" in codes else tuple(codes)
