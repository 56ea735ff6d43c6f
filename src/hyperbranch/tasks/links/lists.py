"""Where held-out links rank among all of a node's non-neighbours, without scoring all of them.

A node's list holds the candidates that the models favour, its held-out links, and a few random
nodes that stand for the rest. So ranks near the top are exact, and low ones are estimates.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hyperbranch.data.ids import is_among, pair_keys, unique_keys
from hyperbranch.data.problems import LinkProblem, Pairs
from hyperbranch.data.splits import NO_PAIRS, is_edge
from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import link_metrics, mean_reciprocal_rank, recall_at_10
from hyperbranch.models.base import LinkModel
from hyperbranch.tasks.links.ranking import score_pairs, shortlist_length, shortlisted
from hyperbranch.training.run import Run

_MOST_CELLS = 200_000_000
"""Each list costs a few rows of quick scores for all nodes, so a large graph gets fewer lists."""
_FEWEST_SOURCES = 200
_SMALL = 500
"""Up to this many nodes, a list holds them all."""
_LENGTH = 100
_RANDOM_TARGETS = 32
_SOURCES = 14  # a stream of random numbers


@dataclass(frozen=True, eq=False)
class ScoredLists:
    """The held-out pairs, followed by the entries of the lists. Scores come in that order."""

    scores: dict[str, Array]
    """By model."""
    held_out: Pairs
    sources: Array
    """(entries,) whose list each entry is in. Entries are sorted by source, then by target."""
    linked: Array
    """(entries,) whether it is a held-out link."""
    shortlisted: Array
    """(entries,) whether `predict` would consider it."""
    counts: Array
    """(entries,) how many of the source's non-neighbours it stands for."""
    source_counts: Array
    """(entries,) how many nodes its source stands for."""

    def metrics(self, scores: Array) -> dict[str, float]:
        pairs = scores[: len(self.held_out.linked)]
        return link_metrics(self.held_out.linked, pairs) | self.ranking_metrics(scores)

    def ranking_metrics(self, scores: Array) -> dict[str, float]:
        entries = self.sources, scores[len(self.held_out.linked) :], self.linked
        return {
            "mrr": mean_reciprocal_rank(*entries, self.counts),
            "recall@10": recall_at_10(*entries, self.shortlisted),
        }

    def among_all_pairs(self) -> tuple[Array, Array]:
        """For each score, whether it is a link's, and for how many of all pairs it counts."""
        counts = np.where(self.linked, 0, self.counts * self.source_counts / 2)
        held_out = self.held_out.linked
        return np.concatenate([held_out, self.linked]), np.r_[np.ones(len(held_out)), counts]


class HeldOutLists:
    """The lists of the nodes that have held-out links, and of some that have none.

    `known` links are in no list, although the problem's graph lacks them. An entry is kept as the
    key source · nodes + target.
    """

    def __init__(
        self,
        problem: LinkProblem,
        held_out: Pairs,
        run: Run,
        *,
        known: Array = NO_PAIRS,
        most_sources: int | None = None,
    ) -> None:
        self._problem, self._held_out, self._known, self._jobs = problem, held_out, known, run.jobs
        n, rng = problem.graph.n_nodes, run.rng(_SOURCES)
        links = held_out.nodes[held_out.linked]
        most = min(max(_MOST_CELLS // n, _FEWEST_SOURCES), most_sources or n)
        ends = np.unique(links)
        self._source_counts = np.zeros(n)
        for nodes, limit in (ends, most), (np.setdiff1d(np.arange(n), ends), min(most, _SMALL)):
            drawn = rng.permutation(nodes)[:limit]
            self._source_counts[drawn] = len(nodes) / max(len(drawn), 1)
        self._sources = np.flatnonzero(self._source_counts)

        links = np.concatenate([links, links[:, ::-1]])
        self._links = self._keys(links[self._source_counts[links[:, 0]] > 0])
        targets = rng.integers(n, size=(len(self._sources), _RANDOM_TARGETS))
        self._random = (self._sources[:, None] * n + targets).ravel()
        self._shortlists: dict[tuple[LinkModel, int], Array] = {}
        self._scored: dict[LinkModel, tuple[Array, Array]] = {}

    def score(self, models: Mapping[str, LinkModel]) -> ScoredLists:
        graph = self._problem.graph
        favoured = self._favoured(list(models.values()))
        keys = unique_keys(np.concatenate([favoured, self._links, self._random]))
        pairs = np.column_stack(np.divmod(keys, graph.n_nodes)).astype(np.int32)
        linked, is_favoured = is_among(keys, self._links), is_among(keys, favoured)
        is_known = is_among(pair_keys(pairs, graph.n_nodes), pair_keys(self._known, graph.n_nodes))
        kept = linked | ~(is_known | is_edge(graph, pairs) | (pairs[:, 0] == pairs[:, 1]))
        chance_drawn = 1 - (1 - 1 / graph.n_nodes) ** _RANDOM_TARGETS
        asked = np.concatenate([self._held_out.nodes, pairs[kept]])
        return ScoredLists(
            scores={name: self._scores(model, asked) for name, model in models.items()},
            held_out=self._held_out,
            sources=pairs[kept, 0],
            linked=linked[kept],
            shortlisted=is_favoured[kept],
            counts=np.where(is_favoured, 1, 1 / chance_drawn)[kept],
            source_counts=self._source_counts[pairs[kept, 0]],
        )

    def forget(self, model: LinkModel) -> None:
        self._scored.pop(model, None)
        self._shortlists = {key: kept for key, kept in self._shortlists.items() if key[0] != model}

    def _favoured(self, models: list[LinkModel]) -> Array:
        n = self._problem.graph.n_nodes
        if n <= _SMALL:
            return (self._sources[:, None] * n + np.arange(n)).ravel()
        length = shortlist_length(models, 10, n) or _LENGTH
        for model in models:
            if (model, length) not in self._shortlists:
                pairs = shortlisted(self._problem, [model], self._sources, length, self._jobs)
                self._shortlists[model, length] = self._keys(pairs)
        return np.concatenate([self._shortlists[model, length] for model in models])

    def _scores(self, model: LinkModel, pairs: Array) -> Array:
        """No pair is scored twice, whichever models it is listed for."""
        n = self._problem.graph.n_nodes
        keys, scores = self._scored.get(model, (np.empty(0, np.int64), np.empty(0)))
        wanted = pair_keys(pairs, n)
        if len(fresh := unique_keys(wanted[~is_among(wanted, keys)])):
            ends = np.column_stack(np.divmod(fresh, n)).astype(np.int32)
            scores = np.append(scores, score_pairs(self._problem, model, ends, self._jobs))
            keys, order = np.unique(np.append(keys, fresh), return_index=True)
            keys, scores = self._scored[model] = keys, scores[order]
        return scores[np.searchsorted(keys, wanted)]

    def _keys(self, pairs: Array) -> Array:
        return pairs[:, 0].astype(np.int64) * self._problem.graph.n_nodes + pairs[:, 1]
