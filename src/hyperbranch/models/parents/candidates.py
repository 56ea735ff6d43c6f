"""A shortlist of parents for each new term, with the columns from which methods rank it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from hyperbranch.data.ids import objects
from hyperbranch.data.sources import dense, unit_rows
from hyperbranch.data.stored import Array
from hyperbranch.data.terms import ParentProblem, Terms, moved_up
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.parents.maps import VectorMap, WordMap
from hyperbranch.models.parents.text import TextIndex
from hyperbranch.numerics.cache import cached
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.parallel import spread
from hyperbranch.runtime.progress import track
from hyperbranch.training.run import Run

WIDTH = 48
"""The length of a shortlist."""
_NEIGHBOURS = 24
_CELLS_AT_ONCE = 2**20
_SIMILARITIES = ("words", "name", "pieces", "pairs", "name vector", "text vector")
_EXAMPLES, _LARGEST_FOLD, _MOST_ROUNDS = 8_000, 2_000, 2
_FURTHER_HIDDEN = (0.0, 0.2)
"""The shares of other terms that go with a fold, in turn. New terms often lack close relatives."""
_UNDEFINED_SHARE, _UNREADABLE_SHARE = 0.14, 0.03
_FOLDS = 41  # a stream of random numbers


@dataclass(frozen=True, eq=False)
class Shortlists:
    candidates: Array
    """(new terms, width) the terms that may be parents, roughly the likeliest first."""
    table: Array
    """(new terms, width, columns) float16."""
    columns: tuple[str, ...]

    def __getitem__(self, column: str) -> Array:
        return self.table[..., self.columns.index(column)].astype(np.float32)

    def take(self, rows: Array | slice) -> "Shortlists":
        return Shortlists(self.candidates[rows], self.table[rows], self.columns)

    def among(self, matrix: csr_array) -> Array:
        """(new terms, width) whether a (new terms, terms) matrix has each candidate."""
        rows = np.arange(len(self.candidates))[:, None]
        return dense(matrix[rows, self.candidates]) > 0

    @staticmethod
    def joined(parts: Sequence["Shortlists"]) -> "Shortlists":
        candidates = np.concatenate([part.candidates for part in parts])
        table = np.concatenate([part.table for part in parts])
        return Shortlists(candidates, table, parts[0].columns)


class Shortlister:
    """Compares new terms with the terms of a taxonomy, and with their parents and children.

    Each measure nominates its best terms, and each similarity also the parents that its best
    terms vote for. The nominations are fused by reciprocal rank (Cormack et al., 2009).
    """

    def __init__(self, terms: Terms, parents: csr_array, absent: Array | None = None) -> None:
        """`absent` terms have no edges, and are neither neighbours nor candidates."""
        self._index = index = TextIndex.of(terms)
        self._parents, self._children = parents, csr_array(parents.T)
        self._absent = np.empty(0, int) if absent is None else absent
        self._word_map, vectors = WordMap(index, parents), index.rows.get("components")
        self._vector_map = None if vectors is None else VectorMap(vectors, parents)
        families = unit_rows(self._children @ index.rows["words"] + index.rows["words"])
        self._families = csr_array(families.T)
        children = self._children.sum(axis=1)
        self._counts = {
            "children": children,
            "grandchildren": self._children @ children,
            "parents": parents.sum(axis=1),
            "name length": np.diff(csr_array(index.rows["name"]).indptr),
        }

    @classmethod
    def of(cls, problem: ParentProblem) -> "Shortlister":
        return cached(problem, "shortlister", lambda: cls(problem.terms, problem.parents))

    def __call__(
        self, new: Terms, jobs: int, own: Array | None = None, wanted: csr_array | None = None
    ) -> Shortlists:
        """`own` is each term's index if it is in the taxonomy, where it must not find itself.
        `wanted` are (new terms, terms) candidates that have to be listed."""
        size = max(1, _CELLS_AT_ONCE // self._parents.shape[0])
        blocks = np.split(np.arange(len(new)), range(size, len(new), size))

        def listed(_: None, rows: Array) -> Shortlists:
            given = (None if each is None else each[rows] for each in (own, wanted))
            return self._block(new.take(rows), *given)

        return Shortlists.joined(list(spread(listed, None, blocks, jobs=jobs)))

    def _block(self, new: Terms, own: Any, wanted: Any) -> Shortlists:
        rows, lines = self._index.read(new), np.arange(len(new))[:, None]
        mentions = self._index.mentions(new)
        alike = {
            kind: dense(rows[kind] @ self._index.transposed[kind])
            for kind in _SIMILARITIES
            if kind in rows
        }
        measures = self._word_map(rows) | {"family words": dense(rows["words"] @ self._families)}
        measures |= {kind: mentions.pop(kind) for kind in ("in name", "in definition")}
        if self._vector_map is not None:
            measures |= self._vector_map(rows["components"])
            alike["sibling vector"] = measures.pop("sibling vector")
        alike["similarity"] = reduce(np.add, alike.values()) / len(alike)
        measures |= alike

        # Where nothing else speaks, the terms with the most children fill the list.
        fused = np.tile(1e-4 * np.log1p(self._counts["children"]), (len(new), 1))

        def bar(scores: Array, value: float) -> None:
            scores[:, self._absent] = value
            if own is not None:
                scores[lines[:, 0], own] = value

        def nominate(scores: Array, weight: float) -> Array:
            best = top_k(scores, _NEIGHBOURS)
            fused[lines, best] += weight * (scores[lines, best] > 0) / (4 + np.arange(_NEIGHBOURS))
            return best

        votes = {}
        for kind, scores in measures.items():
            bar(scores, 0)
            weight = 3 if kind == "similarity" else 1
            best = nominate(scores, weight / 2 if kind in alike else weight)
            if kind in alike:
                votes[kind] = dense(_ballots(scores, best) @ self._parents)
                nominate(votes[kind], weight)
        nominate(votes["similarity"] @ self._parents, 1)
        bar(fused, -1)
        candidates = top_k(fused if wanted is None else fused + 100 * dense(wanted), WIDTH)

        columns = {name: np.log1p(each[candidates]) for name, each in self._counts.items()}
        for kind in "name", "words":
            columns[f"own {kind}"] = np.log1p(np.diff(csr_array(rows[kind]).indptr))[:, None]
        for kind, scores in (mentions | {"nominations": fused}).items():
            columns[kind] = scores[lines, candidates]
        columns |= self._in_context(measures, votes, candidates)
        table = np.stack(np.broadcast_arrays(*columns.values()), axis=-1, dtype=np.float16)
        return Shortlists(candidates, table, tuple(columns))

    def _in_context(
        self, measures: dict[str, Array], votes: dict[str, Array], candidates: Array
    ) -> dict[str, Array]:
        """Each measure of a candidate, beside the best one's, its parents' and its children's."""
        lines, columns = np.arange(len(candidates))[:, None], {}
        over_children, over_parents = (
            partial(_pooled, relatives.indptr, relatives.indices, candidates)
            for relatives in (self._children, self._parents)
        )
        for kind, scores in measures.items():
            columns[kind] = values = scores[lines, candidates]
            best = values.max(axis=1, keepdims=True)
            columns[f"{kind}: gap"] = values - best
            columns[f"{kind}: best parent"] = over_parents(scores, best=True) - values
            columns[f"{kind}: best child"] = over_children(scores, best=True) - best
        sizes = np.maximum(self._counts["children"][candidates], 1)
        for kind, shares in votes.items():
            columns[f"{kind}: mean child"] = over_children(measures[kind], best=False) / sizes
            columns[f"{kind}: vote"] = np.sqrt(shares[lines, candidates])
        columns["vote for parent"] = np.sqrt(over_parents(votes["similarity"], best=True))
        columns["vote for children"] = np.sqrt(over_children(votes["similarity"], best=False))
        return columns


def _ballots(similarities: Array, nearest: Array) -> csr_array:
    """The weights of each row's nearest terms. They sum to one, and favour the very nearest."""
    weights = np.maximum(np.take_along_axis(similarities, nearest, axis=1), 0)
    weights = (weights / (weights[:, :1] + 1e-6)) ** 4
    weights /= weights.sum(axis=1, keepdims=True) + 1e-6
    starts = np.arange(len(nearest) + 1) * nearest.shape[1]
    return csr_array((weights.ravel(), nearest.ravel(), starts), similarities.shape)


@kernel()
def _pooled(starts: Array, relatives: Array, candidates: Array, scores: Array, best: bool) -> Array:
    """The best of (new terms, terms) scores over each candidate's relatives, or their sum, or 0."""
    pooled = np.zeros(candidates.shape, np.float32)
    for (line, place), candidate in np.ndenumerate(candidates):
        first, last = starts[candidate], starts[candidate + 1]
        found = -np.inf if best and first < last else 0.0
        for at in range(first, last):
            score = scores[line, relatives[at]]
            found = max(found, score) if best else found + score
        pooled[line, place] = found
    return pooled


def examples(problem: ParentProblem, run: Run) -> tuple[Shortlists, Array]:
    """The shortlists of the problem's own terms, and which candidates are their parents.

    The terms are hidden a tenth at a time, and their children move up. Some lose their definitions,
    and a few their language, so that a method also learns how little such text is worth.
    """

    def build() -> tuple[Shortlists, Array]:
        rng, placed, terms = run.rng(_FOLDS), problem.placed, problem.terms
        size = min(-(-len(placed) // 10), _LARGEST_FOLD)
        cuts = range(size, len(placed), size)
        folds = [f for _ in range(_MOST_ROUNDS) for f in np.split(rng.permutation(placed), cuts)]
        folds, lists, true = folds[: -(-_EXAMPLES // size)], [], []
        for number, fold in enumerate(track(folds, "Hiding terms", len(folds))):
            share = _FURTHER_HIDDEN[number % len(_FURTHER_HIDDEN)]
            hidden = np.union1d(fold, placed[rng.random(len(placed)) < share])
            parents = moved_up(problem.parents, hidden)
            new = impaired(terms.take(fold), rng.random(len(fold)))
            lists.append(Shortlister(terms, without_rows(parents, hidden), hidden)(new, run.jobs))
            true.append(lists[-1].among(parents[fold]))
        return Shortlists.joined(lists), np.concatenate(true)

    return cached(problem, ("examples", run.seed), build)


def without_rows(matrix: csr_array, rows: Array) -> csr_array:
    kept = np.isin(np.arange(matrix.shape[0]), rows, invert=True).astype(np.float32)
    return csr_array(diags_array(kept) @ matrix)


def impaired(terms: Terms, draws: Array) -> Terms:
    """The terms. One with a low draw has only its name, and with the lowest that is unreadable."""
    bare, unreadable, vectors = draws < _UNDEFINED_SHARE, draws < _UNREADABLE_SHARE, terms.vectors
    if vectors is not None:
        vectors = np.where(bare[:, None, None], vectors[:, :1], vectors)
        vectors = np.where(unreadable[:, None, None], vectors[..., ::-1], vectors)
    names = np.where(unreadable, objects([name[::-1] for name in terms.names]), terms.names)
    definitions, synonyms = (np.where(bare, "", of) for of in (terms.definitions, terms.synonyms))
    return Terms(terms.ids, names, definitions, synonyms, vectors)
