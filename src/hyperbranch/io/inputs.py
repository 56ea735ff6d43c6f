"""Reading the tables that name a network's nodes: classes, held-out rows and questions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hyperbranch.data.annotations import flat_taxonomy, match_annotations
from hyperbranch.data.appending import P, append_features, append_nodes
from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import (
    date_notice,
    first_rows,
    fold,
    lookalike_notice,
    map_distinct,
    number_ids,
    objects,
)
from hyperbranch.data.kinds import prefixed_ends
from hyperbranch.data.links import Links
from hyperbranch.data.matching import admit_nodes, find_nodes
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.queries import explain_labels, explain_nodes, find_query_labels
from hyperbranch.data.sense import check_classes, several_classes
from hyperbranch.data.spellings import spelt_alike
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import counted, listed
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.errors import InputError, option
from hyperbranch.io.atomic import is_dash
from hyperbranch.io.features import read_new_features
from hyperbranch.io.networks import read_more_edges
from hyperbranch.io.read import read_annotations, read_taxonomy
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.cells import MISSING, guess_separator, trimmed
from hyperbranch.io.readers.id_columns import by_best_ids
from hyperbranch.io.readers.relations import TRUTH
from hyperbranch.io.readers.table import Table, is_path, read_table
from hyperbranch.io.readers.text import Text

_SPLITS = {
    "": "train", "train": "train", "training": "train", "test": "test", "testing": "test",
    "validation": "validation", "valid": "validation", "val": "validation",
}  # fmt: skip
_NO_CLASS = ("unknown", "unlabeled", "unlabelled", "unassigned", "missing", "n.a.")
_FEWEST_COMPARED, _MOST_COMPARED = 20, 1_000


@dataclass(frozen=True, eq=False)
class Classes:
    names: Array
    classes: Array
    """(nodes,) an index into `names`, or −1."""
    train: Array
    validation: Array
    test: Array


def read_classes(source: Any, graph: Graph, missing: Any = None) -> tuple[Graph, Classes]:
    """Read a table of classes. Its nodes that the graph lacks are added to the graph."""
    table = read_table(source, schemas.CLASSES, blank=("node", "class"))
    table = by_best_ids(table, graph, schemas.CLASSES)
    summary, splits = table.summary, _decode(table, "split", _SPLITS, "train, validation or test")
    graph, nodes = admit_nodes(graph, table["node"], summary, table.show)
    kept = summary.drop_rows(nodes >= 0, table["class"] == "", "no class", table.show)
    kept = _without_missing(table, kept, missing)
    table["class"][kept] = spelt_alike(table["class"][kept], summary)
    first = first_rows(np.where(kept, nodes, -1))
    differing = (table["class"] != table["class"][first]) | (splits != splits[first])
    if len(clashes := np.flatnonzero(kept & differing)):
        row, earlier = clashes[0], first[clashes[0]]
        if splits[row] == splits[earlier]:
            raise several_classes(table.name, f"{table.show(earlier)} and {table.show(row)}")
        raise table.error(row, f"this node has another split on {table.show(earlier)}. Keep one")
    kept = summary.drop_rows(kept, first != np.arange(len(table)), "a duplicate", table.show)
    check_classes(table.name, table["class"][kept], graph.n_nodes)
    names, codes = number_ids(table["class"][kept])
    summary.notes += lookalike_notice(names, "class name")
    classes = np.full(graph.n_nodes, -1, np.int64)
    classes[nodes[kept]] = codes
    parts = (np.sort(nodes[kept & (splits == name)]) for name in ("train", "validation", "test"))
    if _features_give_classes(graph, classes):
        summary.notes.append(
            "some features are the same throughout each class, and tell all classes apart. If the "
            "features hold the column of classes, remove it there, or held-out scores mean nothing"
        )
    summary.announce()
    return replace(graph, inputs=(*graph.inputs, summary)), Classes(names, classes, *parts)


def _without_missing(table: Table, kept: Array, missing: Any) -> Array:
    """Drop the rows whose class is among the `missing` cells, or by default looks like one."""
    cells = map_distinct(lambda cell: fold(cell).removesuffix(".0"), table["class"])
    if missing is None:
        words = _usual_missing(set(cells[kept]), table.name)
    else:
        given = missing if isinstance(missing, list | tuple | set) else str(missing).split(",")
        words = {fold(word).strip().removesuffix(".0") for word in given}
    rows = kept & map_distinct(words.__contains__, cells, bool)
    reason = f"no class, but {listed(pd.unique(table['class'][rows]))}"
    if missing is None:
        reason += (
            f". If that is a class, name the missing cells, or none, as {option('missing', '')}"
        )
    return table.summary.drop_rows(kept, rows, reason, table.show, routine=missing is not None)


def _usual_missing(classes: set[str], source: str) -> set[str]:
    """The cells that mean no class. −1 does so unless it lies on a scale with the other classes."""
    words = {*MISSING, *_NO_CLASS} - ({"-"} if "+" in classes else set())
    others = classes - words - {"-1"}
    if "-1" in classes and others == {"0", "1"}:
        raise InputError(
            f"{source} has the classes -1, 0 and 1, where -1 may be a class or stand for none. Add "
            f"{option('missing', -1)} or, if all three are classes, {option('missing', '')}"
        )
    is_scale = len(others) < 2 or any(other.startswith("-") for other in others)
    return words if is_scale else words | {"-1"}


def _features_give_classes(graph: Graph, classes: Array) -> bool:
    """Whether the classes are among the features, as when one table of nodes serves as both."""
    nodes = np.flatnonzero(classes >= 0)
    nodes = nodes[:: len(nodes) // _MOST_COMPARED + 1]
    first = first_rows(classes[nodes])
    distinct = np.unique(first)
    if graph.features is None or not 1 < len(distinct) <= len(nodes) - _FEWEST_COMPARED:
        return False
    rows = csr_array(graph.features[nodes])
    constant = np.setdiff1d(rows.indices, (rows != rows[first]).indices)
    return len({row.tobytes() for row in rows[distinct][:, constant].toarray()}) == len(distinct)


def read_labelling(graph: Graph, taxonomy: Any, annotations: Any) -> LabelProblem:
    """Match annotations to a network. Without a taxonomy, their labels are flat."""
    if annotations is None:
        raise InputError(f"the known labels are missing. Add {option('annotations')}")
    given = read_annotations(annotations)
    taxonomy = flat_taxonomy(given) if taxonomy is None else read_taxonomy(taxonomy)
    problem = match_annotations(graph, taxonomy, given)
    problem.graph.inputs[-1].announce()
    return problem


def read_held_out_labels(
    source: Any, problem: LabelProblem, role: str, evidence: tuple[str, ...] | None
) -> csr_array:
    """Read held-out annotations, and filter them by the same `evidence` as the training ones."""
    given = read_annotations(source)
    summary = replace(given.summary, role=role)
    given = replace(given, summary=summary, wanted=evidence, suggest_hints=False)
    return read_labelling(problem.graph, problem.taxonomy, given).direct


def read_new_edges(source: Any, problem: P, new_features: Any = None) -> P:
    """Append the new nodes of these edges to a fitted problem.

    The result has features only if `new_features` gives those of the new nodes.
    """
    fitted = problem.graph
    longer = append_nodes(problem, read_more_edges(source, fitted))
    if new_features is None:
        return longer
    rows = read_new_features(new_features, fitted, longer.graph.ids[fitted.n_nodes :])
    return append_features(longer, fitted.features, rows)


def read_nodes(
    source: Any, graph: Graph, skip_unknown: bool = False, *, distinct: bool = True
) -> Array:
    """The nodes of a table's first column, in its order."""
    _refuse_bare_name(source, graph.ids, graph.shown)
    schema = replace(schemas.NODES, spare=schemas.ID_HEADINGS)
    table = by_best_ids(read_table(source, schema, blank=("node",)), graph, schema)
    nodes = _matched_rows(table, *_query_nodes(table, graph), skip_unknown)[:, 0]
    return pd.unique(nodes) if distinct else nodes


def _refuse_bare_name(source: Any, *known: Array) -> None:
    """Explain the mistake of giving a name itself, where its file or its list should stand."""
    if not is_path(source) or is_dash(source) or Path(source).exists():
        return
    if any(str(source) in names for names in known):
        raise InputError(
            f"there is no file {source}. Give names in a file, one a line, "
            f"or in Python as a list, such as [{str(source)!r}]"
        )


def read_labels(source: Any, taxonomy: Taxonomy, skip_unknown: bool = False) -> Array:
    """The distinct labels of a table's first column, by id or else by name, in its order."""
    _refuse_bare_name(source, taxonomy.ids, taxonomy.names)
    table = read_table(_unsplit(source, taxonomy), schemas.LABELS)
    labels = find_query_labels(taxonomy, table["label"])[:, None]
    failures = _failures(table, labels, partial(explain_labels, taxonomy))
    return pd.unique(_matched_rows(table, labels, failures, skip_unknown)[:, 0])


def read_queries(source: Any, taxonomy: Taxonomy, skip_unknown: bool = False) -> dict[Any, Array]:
    """The distinct labels of each query: of a table `query label`, or of one plain list."""
    _refuse_bare_name(source, taxonomy.ids, taxonomy.names)
    source = _unsplit(source, taxonomy)
    if isinstance(source, Mapping):
        lists = {name: [each] if isinstance(each, str) else each for name, each in source.items()}
        source = [(name, label) for name in lists for label in [*lists[name]] or [""]]
    elif not isinstance(source, Text | pd.DataFrame) and isinstance(source, Iterable):
        source = list(source)
    if not _names_queries(source, taxonomy):
        return {"query": read_labels(source, taxonomy, skip_unknown)}
    table = read_table(source, schemas.QUERIES)
    labels = find_query_labels(taxonomy, table["label"])[:, None]
    failures = _failures(table, labels, partial(explain_labels, taxonomy))
    numbers, names = pd.factorize(table["query"])
    rows = _matched_rows(table, np.column_stack([labels, numbers]), failures, skip_unknown)
    by_number = pd.Series(rows[:, 0]).groupby(rows[:, 1]).unique()
    return {names[number]: found for number, found in by_number.items()}


def _unsplit(source: Any, taxonomy: Taxonomy) -> Any:
    """A file's lines, if its commas belong to the names of labels. Any other file is opened."""
    if not is_path(source):
        return source
    text = Text(source)
    lines = [line.strip() for line in text.head if line.strip()]
    has_commas = lines and guess_separator(lines, spaces=False) != "\t"
    if has_commas and (find_query_labels(taxonomy, objects(lines)) >= 0).any():
        return [line.strip() for line in text.unnumbered() if line.strip()]
    return text


def _names_queries(source: Any, taxonomy: Taxonomy) -> bool:
    """Whether rows begin with a query's name. A list may have a label's name or note beside it."""
    if isinstance(source, Text):
        lines = [line for line in source.head if line.strip() and not line.startswith("#")]
        separator = guess_separator(lines, spaces=False)
        rows = [trimmed(line.split(separator)) for line in lines]
    elif isinstance(source, pd.DataFrame):
        rows = [list(map(str, source.columns)), *source.head().to_numpy().tolist()]
    else:
        return isinstance(source, list) and any(isinstance(row, tuple | list) for row in source)
    if not (rows := [row for row in rows if len(row) > 1]):
        return False
    if named := schemas.QUERIES.recognise(rows[0]):
        return "query" in named or named["label"] > 0
    first, second = find_query_labels(taxonomy, objects(rows[-1][:2]))
    return bool(second >= 0 and first != second) or bool(first < 0)


def read_pairs(source: Any, graph: Graph, skip_unknown: bool = False) -> Array:
    """(pairs, 2) the two nodes of each row, in the table's order."""
    table = read_table(source, schemas.PAIRS)
    return _matched_rows(table, *_query_nodes(table, graph), skip_unknown)


def read_held_out_links(source: Any, graph: Graph) -> tuple[Array, Array | None]:
    """The distinct pairs, and whether each is linked if the table says."""
    table = read_table(source, schemas.HELD_OUT_LINKS)
    pairs, failures = _query_nodes(table, graph)
    summary = table.summary
    if failures:
        raise InputError("\n  ".join([f"{table.name}: fix or remove these rows:", *failures]))
    kept = summary.drop_rows(True, np.equal(*pairs.T), "a self-loop", table.show)
    first = first_rows(Links(graph).keys(pairs))
    linked = None
    if "linked" in table.columns:
        linked = _decode(table, "linked", TRUTH, "1 or 0").astype(bool)
        for row in np.flatnonzero(linked != linked[first])[:1]:
            raise table.error(row, f"this contradicts {table.show(first[row])}. Keep one")
    kept = summary.drop_rows(kept, first != np.arange(len(table)), "a duplicate", table.show)
    summary.announce()
    return pairs[kept], None if linked is None else linked[kept]


def _query_nodes(table: Table, graph: Graph) -> tuple[Array, list[str]]:
    """(rows, 1 or 2) the nodes that a table names, and a sentence for each name that fails."""
    if "source" in table.columns:
        sources, targets = prefixed_ends(graph.prefixes, table["source"], table["target"])
        table = table.with_columns({"source": sources, "target": targets})
    names = _names(table).ravel()
    nodes = find_nodes(graph, names, table.summary)
    nodes = nodes.reshape(len(table), -1).astype(np.int32)
    return nodes, _failures(table, nodes, partial(explain_nodes, graph))


def _names(table: Table) -> Array:
    """(rows, 1 or 2) the names that a table asks about."""
    roles = ("node", "label", "source", "target")
    return np.stack([table[role] for role in roles if role in table.columns], axis=1)


def _failures(
    table: Table, found: Array, explain: Callable[[Array, Array], list[str]]
) -> list[str]:
    """A sentence for each distinct name that has no match, with the place where it first stands."""
    rows, columns = np.nonzero(found < 0)
    if not len(rows):
        return []
    names = _names(table)[rows, columns]
    first = np.unique(pd.factorize(names)[0], return_index=True)[1]
    sentences = explain(names[first], found[rows, columns][first])
    located = [
        f"{table.place(row)}: {text}" for row, text in zip(rows[first], sentences, strict=True)
    ]
    return located + date_notice(names)


def _matched_rows(table: Table, found: Array, failures: list[str], skip_unknown: bool) -> Array:
    """Keep the rows whose names all match. Any other is an error, unless `skip_unknown`."""
    failing, lines = (found < 0).any(axis=1), "".join(f"\n  {line}" for line in failures)
    if failing.all():
        raise InputError(f"{table.name}: no row can be answered. Fix these names:{lines}")
    if failing.any() and not skip_unknown:
        raise InputError(
            f"{table.name}: fix these names or, to go on without them, set "
            f"{option('skip_unknown', True)}{lines}"
        )
    if failing.any():
        table.summary.notes.append(f"skipped {counted(failing.sum(), 'row')}:{lines}")
    table.summary.announce()
    return found[~failing]


def _decode(table: Table, role: str, meanings: dict[str, Any], expected: str) -> Array:
    cells = table.columns.get(role, [""] * len(table))
    values = [meanings.get(str(cell).lower()) for cell in cells]
    if None in values:
        row = values.index(None)
        raise table.error(row, f"{role} is {expected}, and not {cells[row]!r}")
    return objects(values)
