"""Annotations as their source lists them, and their match to a network and a taxonomy."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.hints import DESCRIPTIONS, Hints
from hyperbranch.data.ids import (
    AMBIGUOUS,
    UNKNOWN,
    collapse,
    date_notice,
    find,
    first_rows,
    look_up,
    no_overlap,
    objects,
)
from hyperbranch.data.matching import SEVERAL, find_aliases, find_nodes
from hyperbranch.data.problems import LabelProblem, SetAside
from hyperbranch.data.sources import Source, joined_texts, text_rows
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.errors import InputError

EXPERIMENTAL = ("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP")
MOST_IMPLIED = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Node–label pairs by name. They meet a network and a taxonomy in `fit`."""

    nodes: Array
    labels: Array
    negated: Array
    evidence: Array | None
    summary: InputSummary
    place: Callable[[int], str]
    symbols: Array | None = None
    synonyms: Array | None = None
    """For each row, the node's other names with | between them."""
    wanted: tuple[str, ...] | None = None
    """The evidence codes to keep, or None for all."""
    dates: Array | None = None
    """For each row, its date as an int32 YYYYMMDD, or 0 where it is unknown."""
    descriptions: Array | None = None
    """For each row, a few words about the node."""
    hints: bool = False
    """Whether the rows that are set aside, and the descriptions, inform the model."""

    def show(self, row: int) -> str:
        return f"{self.place(row)}: {self.nodes[row]} {self.labels[row]}"

    def __repr__(self) -> str:
        return f"Annotations({counted(len(self.nodes), 'row')} of {self.summary.source})"


def find_labels(taxonomy: Taxonomy, names: Array) -> Array:
    """Each name's label, also through an alternative or replaced id, or a negative number."""
    current = objects([taxonomy.successors.get(name, name) for name in names])
    return find(current, taxonomy.ids)


def match_annotations(graph: Graph, taxonomy: Taxonomy, given: Annotations) -> LabelProblem:
    """The problem. Its graph has the summary of the annotations, and their symbols as names."""
    summary, show = deepcopy(given.summary), given.show
    nodes, labels = _find_genes(graph, given, summary), find_labels(taxonomy, given.labels)
    if (nodes == UNKNOWN).all():
        raise no_overlap(summary.source, given.nodes, graph.ids)
    kept = _filter_labels(given, taxonomy, labels, summary, _filter_evidence(given, summary))
    strangers = kept & (nodes == UNKNOWN)
    summary.notes += date_notice(given.nodes[strangers])
    kept = summary.drop_rows(
        kept, strangers, "not a node of the network (--nodes adds nodes)", show
    )
    kept = summary.drop_rows(kept, nodes == AMBIGUOUS, SEVERAL, show)

    shape = graph.n_nodes, taxonomy.n_labels
    denied = kept & given.negated
    keys = nodes.astype(np.int64) * shape[1] + labels
    kept = summary.drop_rows(
        kept, denied, "NOT, so the label is never suggested for the node", show
    )
    if given.evidence is not None and (electronic := np.sum(kept & (given.evidence == "IEA"))):
        summary.notes.append(
            f"{electronic:,} of {counted(kept.sum(), 'usable row')} are electronic (IEA). "
            "--evidence experimental leaves those out"
        )
    dates = None if given.dates is None else _earliest(keys[kept], given.dates[kept], shape)
    repeated = first_rows(np.where(kept, keys, -1)) != np.arange(len(keys))
    kept = summary.drop_rows(kept, repeated, "a duplicate", show)
    if len(conflicts := np.flatnonzero(kept & np.isin(keys, keys[denied]))):
        summary.notes.append(
            f"{counted(len(conflicts), 'conflict')} between an annotation and a NOT, such as "
            f"{show(conflicts[0])}. The annotation stays"
        )
    _check_size(summary, taxonomy, labels[kept])
    graph = replace(_with_symbols(graph, given, nodes), inputs=(*graph.inputs, summary))
    direct, negated = _ones(keys[kept], shape), _ones(keys[denied], shape)
    set_aside = _set_aside(given, nodes, labels)
    problem = LabelProblem(graph, taxonomy, direct, negated, dates=dates, set_aside=set_aside)
    problem = _with_hints(problem, given, nodes, labels, summary)
    if given.hints and given.descriptions is not None:
        problem = replace(problem, graph=_with_descriptions(graph, given.descriptions, nodes))
    return replace(problem, taxonomy=replace(taxonomy, other_namespaces=None))


def _with_hints(
    problem: LabelProblem, given: Annotations, nodes: Array, labels: Array, summary: InputSummary
) -> LabelProblem:
    """Hints are the rows that the evidence or the namespace sets aside. None is ND or NOT."""
    graph, taxonomy = problem.graph, problem.taxonomy
    evidence = pd.Series(np.full(len(nodes), "") if given.evidence is None else given.evidence)
    usable = (nodes >= 0) & ~given.negated & (evidence != "ND").to_numpy()
    rows = usable & (labels >= 0) & ~evidence.isin(given.wanted or evidence).to_numpy()
    elsewhere = usable & (labels < 0) & (taxonomy.other_namespaces is not None)
    if not given.hints:
        if summary.role == "annotations" and (rows | elsewhere).any():
            summary.notes.append("--hints lets the model learn from the rows that were set aside")
        return problem
    terms, other_ancestors = labels.copy(), csr_array((0, 0), dtype=np.float32)
    if taxonomy.other_namespaces is not None:
        others = taxonomy.other_namespaces()
        found, other_ancestors = find_labels(others, given.labels), others.ancestors
        terms[elsewhere] = taxonomy.n_labels + found[elsewhere]
        rows |= elsewhere & (found >= 0)
    summary.details.append(f"{rows.sum():,} of the rows that were set aside serve as hints")
    if not rows.any():
        return problem
    dates = np.zeros(len(nodes), np.int32) if given.dates is None else given.dates
    columns = nodes[rows], terms[rows], (evidence == "IEA").to_numpy()[rows], dates[rows]
    shape = graph.n_nodes, taxonomy.n_labels + other_ancestors.shape[0]
    return replace(problem, hints=Hints.from_rows(*columns, shape, other_ancestors))


def _with_descriptions(graph: Graph, descriptions: Array, nodes: Array) -> Graph:
    words = text_rows(joined_texts(nodes[nodes >= 0], descriptions[nodes >= 0], graph.n_nodes))
    if not words.nnz:
        return graph
    others = (source for source in graph.sources if source.name != DESCRIPTIONS)
    return replace(graph, sources=(*others, Source(DESCRIPTIONS, "text", words)))


def _set_aside(given: Annotations, nodes: Array, labels: Array) -> SetAside | None:
    if given.evidence is None or given.wanted is None:
        return None
    filtered = ~pd.Series(given.evidence).isin([*given.wanted, "ND"]).to_numpy()
    dates = np.zeros(len(nodes), np.int32) if given.dates is None else given.dates
    rows = pd.DataFrame({"node": nodes, "label": labels, "evidence": given.evidence, "date": dates})
    rows = rows[filtered & ~given.negated & (nodes >= 0) & (labels >= 0)]
    if rows.empty:
        return None
    key = ["node", "label", "evidence"]
    rows = rows.assign(undated=rows["date"] == 0).sort_values([*key, "undated", "date"])
    rows = rows.drop_duplicates(key)
    return SetAside(
        rows["node"].to_numpy(np.int32),
        rows["label"].to_numpy(np.int32),
        rows["evidence"].to_numpy(object),
        rows["date"].to_numpy(np.int32),
    )


def _earliest(keys: Array, dates: Array, shape: tuple[int, int]) -> csr_array | None:
    """The earliest known date of each pair, or None if no row has a date."""
    dated = np.flatnonzero(dates)
    if not len(dated):
        return None
    by_date = dated[np.argsort(dates[dated])]
    pairs, first = np.unique(keys[by_date], return_index=True)
    rows, columns = (part.astype(np.int32) for part in np.divmod(pairs, shape[1]))
    return csr_array((dates[by_date[first]], (rows, columns)), shape=shape)


def _filter_evidence(given: Annotations, summary: InputSummary) -> Array:
    kept = np.ones(len(given.nodes), bool)
    if given.evidence is None:
        return kept
    kept = summary.drop_rows(
        kept, given.evidence == "ND", "evidence ND: nothing is known", given.show
    )
    if given.wanted is None:
        return kept
    unwanted = ~pd.Series(given.evidence).isin(given.wanted).to_numpy() & ~given.negated
    return summary.drop_rows(kept, unwanted, "other evidence than was asked for", given.show)


def _filter_labels(
    given: Annotations, taxonomy: Taxonomy, labels: Array, summary: InputSummary, kept: Array
) -> Array:
    lost = np.flatnonzero(labels < 0)
    reasons = np.full(len(labels), "", object)
    unknown = "an unknown label, which the taxonomy lacks"
    reasons[lost] = [taxonomy.excluded.get(name, unknown) for name in given.labels[lost]]
    if (reasons == unknown).all():
        raise InputError(
            f"none of the labels in {summary.source}, such as {given.labels[0]!r}, is in the "
            f"taxonomy, whose ids are like {taxonomy.ids[0]!r}"
        )
    for reason in pd.unique(reasons[lost]):
        kept = summary.drop_rows(kept, reasons == reason, reason, given.show)
    if moved := sum(name in taxonomy.successors for name in given.labels[kept]):
        summary.notes.append(f"moved {counted(moved, 'row')} from a retired id to its successor")
    return kept


def _find_genes(graph: Graph, given: Annotations, summary: InputSummary) -> Array:
    """Each row's node: by id, by symbol, as an alias, and last by a name that is only its own."""
    if given.symbols is None or given.synonyms is None:
        return find_nodes(graph, given.nodes)
    gene, ids = pd.factorize(given.nodes)
    first = np.unique(gene, return_index=True)[1]
    symbols, synonyms = given.symbols[first], given.synonyms[first]
    nodes = find(ids, graph.ids)
    steps: dict[str, Callable[[], Array]] = {
        "their symbol (column 3)": lambda: find(symbols, graph.ids),
        "an alias": lambda: find_aliases(graph, ids),
        "an alias that is their symbol": lambda: _unclaimed(find_aliases(graph, symbols), nodes),
        "a synonym (column 11)": lambda: _unclaimed(_by_synonym(graph, symbols, synonyms), nodes),
    }
    for way, step in steps.items():
        found, lost = step(), nodes == UNKNOWN
        nodes[lost] = found[lost]
        if count := np.count_nonzero(found[lost] >= 0):
            summary.notes.append(f"matched {counted(count, 'id')} through {way}")
    return nodes[gene]


def _by_synonym(graph: Graph, symbols: Array, synonyms: Array) -> Array:
    lists = [text.split("|") for text in synonyms]
    names = objects([name for each in lists for name in each])
    genes = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    everyone = np.arange(len(lists))
    owners = look_up(names, np.concatenate([names, symbols]), np.concatenate([genes, everyone]))
    nodes = find(names, graph.ids)
    usable = (nodes >= 0) & (owners >= 0)
    return look_up(everyone, genes[usable], nodes[usable])


def _unclaimed(found: Array, nodes: Array) -> Array:
    """A weak match does not take a node that a stronger one gave to another gene."""
    return np.where(np.isin(found, nodes[nodes >= 0]), UNKNOWN, found)


def _with_symbols(graph: Graph, given: Annotations, nodes: Array) -> Graph:
    if given.symbols is None:
        return graph
    codes, symbols = pd.factorize(given.symbols[nodes >= 0])
    named, code = collapse(nodes[nodes >= 0], codes)
    names = np.full(graph.n_nodes, "", object)
    names[named[code >= 0]] = symbols[code[code >= 0]]
    return replace(graph, names=names)


def _check_size(summary: InputSummary, taxonomy: Taxonomy, labels: Array) -> None:
    if not len(labels):
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in summary.dropped.items())
        raise InputError(f"{summary.source} is left with no annotation. Rows dropped: {reasons}")
    implied = np.diff(taxonomy.ancestors.indptr)[labels].sum(dtype=np.int64)
    if implied > MOST_IMPLIED:
        raise InputError(
            f"the annotations of {summary.source} imply {implied:,} pairs of a node and an "
            f"ancestor, past the closure's limit of {MOST_IMPLIED:,}. Use a slimmer taxonomy"
        )


def _ones(keys: Array, shape: tuple[int, int]) -> csr_array:
    rows, columns = (part.astype(np.int32) for part in np.divmod(np.unique(keys), shape[1]))
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
