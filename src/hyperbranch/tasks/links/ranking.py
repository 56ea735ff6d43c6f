"""Scores for pairs and each node's best missing links, a block at a time."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hyperbranch.data.links import Links
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import ranks_by_source
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.base import LinkModel
from hyperbranch.models.links.kernels import oriented
from hyperbranch.numerics.sampling import sample_positives
from hyperbranch.runtime.parallel import spread
from hyperbranch.runtime.progress import track
from hyperbranch.runtime.workers import share_out
from hyperbranch.selection.blend import Blend
from hyperbranch.tasks.top import check_room

log = logging.getLogger(__name__)

_BLOCK_CELLS = 2**22
_BLOCK_PAIRS = 2**16
_BATCH_CANDIDATES = 2**19
_MANY_NODES = 10_000
"""Of more nodes than this, the best links overall are sought among the promising ones."""
_WALKS, _SCREENED = 200, 8
"""Of a node: the walks that are drawn, and the pairs that are then scored."""
_FEWEST_TRACKED, _SETTLED = 500, 0.99
_IMPOSSIBLE = float(np.finfo(np.float32).min)
"""The score of a given pair whose kinds never link. It is finite, so that other tools take it."""


class Ranked(NamedTuple):
    pairs: Array
    """(rows, 2) the source and the target."""
    scores: Array
    ranks: Array
    """Each row's place in its source's list, or in one ranking of all rows, from 1."""

    def take(self, rows: Array) -> "Ranked":
        return Ranked(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        empty = np.empty((0, 2), np.int32), np.empty(0), np.empty(0, np.int64)
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def as_one_ranking(self) -> "Ranked":
        return self._replace(ranks=np.arange(1, len(self.ranks) + 1))

    def best(self, count: int, links: Links) -> "Ranked":
        """The best rows, best first. Of two rows for one link, that of the better rank stays."""
        keys = links.keys(self.pairs)
        by_rank = np.argsort(self.ranks, kind="stable")
        rows = by_rank[np.unique(keys[by_rank], return_index=True)[1]]
        return self.take(rows[np.argsort(-self.scores[rows], kind="stable")[:count]])


@dataclass(frozen=True)
class Ranker:
    problem: LinkProblem
    models: dict[str, LinkModel]
    blend: Blend
    jobs: int
    among: Array | None = None
    """(nodes,) which nodes may be suggested as targets, if not all."""

    def rank_pairs(self, pairs: Array) -> Ranked:
        """The given pairs, each ranked among those that have its source."""
        distinct, places = distinct_pairs(pairs, self.problem.links)
        members = {
            name: [score_pairs(self.problem, model, distinct, self.jobs)]
            for name, model in self.models.items()
        }
        scores = self.blend(members)[places]
        scores[~self.problem.links.kinds_link(*pairs.T)] = _IMPOSSIBLE
        return Ranked(pairs, scores, ranks_by_source(pairs[:, 0], scores))

    def top_of_each(self, nodes: Array, count: int) -> Ranked:
        """Up to `count` candidates of each node, node by node."""
        choices, n = self.problem.links.count_targets(nodes, self.among), self.problem.graph.n_nodes
        nodes, count = nodes[choices > 0], min(count, int(choices.max(initial=0)))
        check_room(len(nodes) * count)
        if not count:
            return Ranked.join([])
        if length := shortlist_length(self.models.values(), count, n):
            batches = _blocks(nodes, max(1, _BATCH_CANDIDATES // length))
            parts = [
                self._top_of_shortlists(each, count, length) for each in track(batches, "Ranking")
            ]
        else:
            blocks = [(block, count) for block in _row_blocks(nodes, n)]
            found = spread(Ranker._top_of_rows, self, blocks, jobs=self.jobs)
            parts = list(track(found, "Ranking", len(blocks)))
        return Ranked.join(parts)

    def best_overall(self, nodes: Array, count: int, lists: Ranked | None = None) -> Ranked:
        """The `count` best missing links that have an end among the nodes, each pair once.

        `lists` are the nodes' first lists, if `top_of_each` has ranked them already.
        """
        nodes, best = np.unique(nodes), Ranked.join([])
        if lists is None and len(nodes) > max(_MANY_NODES, 8 * count):
            best = self._best_of_promising(nodes, max(count, _FEWEST_TRACKED))
        else:
            best = self._improved(best, nodes, count, lists)
        best, graph = best.take(np.arange(min(count, len(best.scores)))), self.problem.graph
        if graph.kinds is not None and not graph.directed and self.among is None:
            sources, targets = best.pairs.T  # where either end may lead, the earlier kind does
            turned = (graph.kinds[sources] > graph.kinds[targets]) & np.isin(targets, nodes)
            best.pairs[turned] = best.pairs[turned, ::-1]
        return best.as_one_ranking()

    def _improved(
        self, best: Ranked, nodes: Array, count: int, lists: Ranked | None = None
    ) -> Ranked:
        """Each node starts with a short list, which grows while its last row is among the best."""
        longest = min(count, self.problem.graph.n_nodes - 1)
        length = min(max(10, 2 * count // max(len(nodes), 1)), longest)
        if lists is not None:
            length = int(lists.ranks.max(initial=0))
        while len(nodes):
            found, lists = self.top_of_each(nodes, length) if lists is None else lists, None
            best = Ranked.join([found, best]).best(count, self.problem.links)
            least = best.scores[-1] if len(best.scores) == count else -np.inf
            cut_short = (found.ranks == length) & (found.scores > least) & (length < longest)
            nodes, length = found.pairs[cut_short, 0], min(4 * length, longest)
        return best

    def _best_of_promising(self, nodes: Array, count: int) -> Ranked:
        """Rank the most promising nodes first, and stop when as many again change next to nothing.

        A node's list costs a row of all nodes, so ranking them all would take quadratic time. Where
        promise says nothing, each doubling replaces half of the rows, and all nodes get their turn.
        """
        links, nodes = self.problem.links, self._by_promise(nodes)
        best, done = self._improved(Ranked.join([]), nodes[:count], count), count
        while done < len(nodes):
            before = links.keys(best.pairs)
            best, done = self._improved(best, nodes[done : 2 * done], count), 2 * done
            if np.isin(links.keys(best.pairs), before).sum() >= _SETTLED * count:
                break
        if done < len(nodes):
            log.info("Ranked the %s most promising nodes of %s.", f"{done:,}", f"{len(nodes):,}")
        return best

    def _by_promise(self, nodes: Array) -> Array:
        """A few walks miss a hub's best pairs, so the nodes of highest degree come as early."""
        merits = self._promise(nodes), self.problem.graph.degrees[nodes]
        orders = [nodes[np.argsort(-each, kind="stable")] for each in merits]
        return pd.unique(np.column_stack(orders).ravel())

    def _promise(self, nodes: Array) -> Array:
        """(len(nodes),) each node's best score with the nodes that its short walks reach most."""
        links, graph, rng = self.problem.links, self.problem.graph, np.random.default_rng(0)
        promise = np.full(graph.n_nodes, -np.inf)
        blocks = _blocks(nodes[graph.degrees[nodes] > 0], _BLOCK_CELLS // (3 * _WALKS))
        for block in track(blocks, "Screening"):
            ends, steps = np.tile(block[:, None], _WALKS), []
            for _ in range(3):
                ends = sample_positives(graph.adjacency, ends.ravel(), rng).reshape(ends.shape)
                steps.append(ends)
            pairs = _row_pairs(block, np.hstack(steps))
            keys = pairs[:, 0].astype(np.int64) * graph.n_nodes + pairs[:, 1]
            _, first, visits = np.unique(keys, return_index=True, return_counts=True)
            is_asked = True if self.among is None else self.among[pairs[first, 1]]
            kept = links.is_candidate(pairs[first]) & is_asked
            pairs, visits = pairs[first[kept]], visits[kept]
            ranked = self.rank_pairs(pairs[ranks_by_source(pairs[:, 0], visits) <= _SCREENED])
            np.maximum.at(promise, ranked.pairs[:, 0], ranked.scores)
        return promise[nodes]

    def _top_of_rows(self, block: tuple[Array, int]) -> Ranked:
        nodes, count = block
        links, rows = self.problem.links, {}
        for name, model in self.models.items():
            own = model.score_rows(self.problem, nodes).astype(float)
            rows[name] = [_with_directions(own, model, links, nodes[:, None])]
        scores = np.where(_candidates(links, nodes, self.among), self.blend(rows), -np.inf)
        targets = top_k(scores, count)
        ranked = Ranked(
            _row_pairs(nodes, targets),
            np.take_along_axis(scores, targets, axis=1).ravel(),
            np.tile(np.arange(1, targets.shape[1] + 1), len(nodes)),
        )
        return ranked.take(ranked.scores > -np.inf)

    def _top_of_shortlists(self, nodes: Array, count: int, length: int) -> Ranked:
        distinct, places = np.unique(nodes, return_inverse=True)
        models = self.models.values()
        pairs = shortlisted(self.problem, models, distinct, length, self.jobs, self.among)
        ranked = self.rank_pairs(pairs)
        ranked = ranked.take(ranked.ranks <= count)
        rows = np.full((len(distinct), count), -1)
        rows[np.searchsorted(distinct, ranked.pairs[:, 0]), ranked.ranks - 1] = range(
            len(ranked.ranks)
        )
        return ranked.take(rows[places][rows[places] >= 0])


def score_pairs(problem: LinkProblem, model: LinkModel, pairs: Array, jobs: int) -> Array:
    """Pairs that share their first node go into one block, to share its work."""
    ends, places = oriented(pairs, problem.graph)
    blocks = _blocks(ends, _BLOCK_PAIRS)
    found = share_out(model.score_pairs, problem, blocks, jobs=jobs)
    scores = np.concatenate([np.empty(0), *track(found, "Scoring", len(blocks))])[places]
    return _with_directions(scores, model, problem.links, *pairs.T)


def _with_directions(
    scores: Array, model: LinkModel, links: Links, sources: Array, targets: Array | None = None
) -> Array:
    """A symmetric model says whether two nodes are linked, and the network says which way round."""
    if model.follows_directions or not links.graph.directed:
        return scores
    targets = np.arange(links.graph.n_nodes) if targets is None else targets
    return scores + np.log(links.forward_share(sources, targets))


def shortlist_length(models: Collection[LinkModel], count: int, n_nodes: int) -> int | None:
    """How many candidates of each kind give a node's `count` best, or None to score all pairs."""
    shortlists = [shortlist for model in models if (shortlist := model.shortlist())]
    if not shortlists:
        return None
    length = max(4 * count, *(shortlist.length for shortlist in shortlists))
    affordable = min(shortlist.all_pairs_up_to for shortlist in shortlists)
    return length if n_nodes > max(affordable, 8 * length) else None


def shortlisted(
    problem: LinkProblem,
    models: Collection[LinkModel],
    nodes: Array,
    length: int,
    jobs: int,
    among: Array | None = None,
) -> Array:
    """(pairs, 2) each node with the candidates that some quick score favours, in order."""

    def of_block(links: Links, block: Array) -> Array:
        allowed = _candidates(links, block, among)
        favoured, rows = np.zeros_like(allowed), np.arange(len(block))[:, None]
        barred = ~allowed
        for model in models:
            for scores in model.shortlist_rows(problem, block):
                np.copyto(scores, -np.inf, where=barred)
                scores = _with_directions(scores, model, links, block[:, None])
                favoured[rows, top_k(scores, length)] = True
        sources, targets = np.divmod(np.flatnonzero(favoured & allowed), allowed.shape[1])
        return np.stack([block[sources], targets], axis=1, dtype=np.int32)

    blocks = _row_blocks(nodes, problem.graph.n_nodes)
    found = share_out(of_block, problem.links, blocks, jobs=jobs)
    return np.concatenate(list(track(found, "Shortlisting", len(blocks))))


def distinct_pairs(pairs: Array, links: Links) -> tuple[Array, Array]:
    """One pair for each link that the pairs would be, and where each given pair is among those."""
    _, first, places = np.unique(links.keys(pairs), return_index=True, return_inverse=True)
    return pairs[first], places


def _blocks(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _row_blocks(nodes: Array, n_nodes: int) -> list[Array]:
    """A block reads every node's vector, so even the largest graph takes several rows at once."""
    return _blocks(nodes, max(8, min(_BLOCK_CELLS // n_nodes, 256)))


def _row_pairs(nodes: Array, targets: Array) -> Array:
    """(pairs, 2) int32: each node with each of its row of targets."""
    return np.stack([np.repeat(nodes, targets.shape[1]), targets.ravel()], axis=1, dtype=np.int32)


def _candidates(links: Links, nodes: Array, among: Array | None) -> Array:
    """(len(nodes), all nodes) whether each pair may be suggested."""
    allowed = links.possible_targets(nodes)
    allowed[links.matrix[nodes].nonzero()] = False
    allowed[np.arange(len(nodes)), nodes] = False
    return allowed if among is None else allowed & among
