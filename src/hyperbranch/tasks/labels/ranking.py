"""Keeping the best predictions from blocks of scores: for each node, for each label, or overall."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.metrics.ranking import top_k
from hyperbranch.tasks.labels.scoring import Block, LabelScorer

By: TypeAlias = Literal["score", "probability", "exact_probability"]


@dataclass(frozen=True, eq=False)
class Query:
    per: Literal["node", "label", "network"]
    """What each ranking is for."""
    count: int
    """The rows to keep in each ranking."""
    by: By
    labels: Array | None = None
    """The labels that may appear, in the order of their rankings. By default, all."""
    min_probability: float = 0.0
    without: csr_array | None = None
    """(nodes, labels) the pairs to leave out."""


class Ranked(NamedTuple):
    """One entry a row of the result."""

    nodes: Array
    labels: Array
    scores: Array
    probabilities: Array
    exact_probabilities: Array
    ranks: Array


class _Rows(NamedTuple):
    groups: Array
    """The number of the ranking that each row belongs to."""
    keys: Array
    nodes: Array
    labels: Array
    scores: Array
    probabilities: Array
    exact_probabilities: Array


def rank(scorer: LabelScorer, nodes: Array, queries: Sequence[Query]) -> list[Ranked]:
    """Answer each query about these nodes, which are scored only once.

    The rankings of nodes come in the order of `nodes`. Ties go to the lower node, then label.
    """
    none, no_values = np.empty(0, int), np.empty(0)
    no_rows = _Rows(none, no_values, none, none, no_values.astype("f"), no_values, no_values)
    kept = [[no_rows] for _ in queries]

    def best_of(places: Array) -> list[_Rows]:
        block = scorer.block(nodes[places])
        return [_best_of_block(block, query, places[0]) for query in queries]

    for found in scorer.map_blocks(best_of, np.arange(len(nodes))):
        for query, parts, rows in zip(queries, kept, found, strict=True):
            parts.append(rows)
            if query.per != "node" and sum(len(p.keys) for p in parts[1:]) > len(parts[0].keys):
                parts[:] = [_merged(parts, query)[0]]
    merged = (_merged(parts, query) for query, parts in zip(queries, kept, strict=True))
    return [Ranked(*rows[2:], ranks) for rows, ranks in merged]


def _best_of_block(block: Block, query: Query, nodes_before: int) -> _Rows:
    labels = block.scorer.columns.labels
    columns = np.arange(len(labels))
    if query.labels is not None:
        columns = np.searchsorted(labels, query.labels)
    keys = _keys(block, query, columns)
    if query.per == "label":
        by_node = np.argsort(block.nodes)
        rows = by_node[top_k(keys[by_node].T, query.count)]
        places = groups = np.broadcast_to(np.arange(len(columns))[:, None], rows.shape)
    else:
        if query.per == "network" and query.count < keys.size:  # most rows have none of the best
            keys[keys < np.partition(keys, -query.count, axis=None)[-query.count]] = -np.inf
        places = top_k(keys, min(query.count, (keys > -np.inf).sum(axis=1).max()))
        rows = np.broadcast_to(np.arange(len(keys))[:, None], places.shape)
        groups = rows + nodes_before if query.per == "node" else np.zeros_like(rows)
    allowed = keys[rows, places] > -np.inf
    rows, places = rows[allowed], places[allowed]
    at = rows, columns[places]
    return _Rows(
        groups[allowed],
        keys[rows, places],
        block.nodes[rows],
        labels[at[1]],
        block.scores[at],
        block.probabilities(*at),
        block.exact_probabilities(*at),
    )


def _keys(block: Block, query: Query, columns: Array) -> Array:
    """(nodes, columns) what the query ranks by, and −∞ for the pairs that it leaves out."""
    keys = (block.log_odds if query.by == "probability" else block.scores).take(columns, axis=1)
    # Within one node, a probability rises with what it is calibrated from.
    if query.per != "node" and query.by != "score" and block.is_calibrated:
        if query.by == "exact_probability":
            exact = block.exact_log_odds.take(columns, axis=1)
            keys = np.where((keys > -np.inf) & ~np.isnan(exact), exact, keys)
        keys = np.minimum(keys, block.scorer.greatest_log_odds[columns])
    if query.without is not None:
        without = query.without[block.nodes][:, block.scorer.columns.labels[columns]]
        keys[without.nonzero()] = -np.inf
    if query.min_probability:
        rows, places = np.nonzero(keys > -np.inf)
        unlikely = ~(block.probabilities(rows, columns[places]) >= query.min_probability)
        keys[rows[unlikely], places[unlikely]] = -np.inf
    return keys


def _merged(parts: list[_Rows], query: Query) -> tuple[_Rows, Array]:
    """The best rows of each ranking, in order, and their ranks."""
    rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.arange(len(rows.keys))
    if query.per != "node":  # a node's rows come from one block, and are in order already
        order = np.lexsort((rows.nodes, -rows.keys, rows.groups))
    groups = rows.groups[order]
    ranks = np.arange(1, len(order) + 1) - np.searchsorted(groups, groups)
    order = order[ranks <= query.count]
    return _Rows(*(column[order] for column in rows)), ranks[ranks <= query.count]
