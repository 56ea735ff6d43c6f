"""Learning a blend's weights from hidden annotations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import LEAST_CONTRIBUTION
from hyperbranch.ensemble.stacking import stack_pairs, stack_ranks
from hyperbranch.metrics.ranking import top_k
from hyperbranch.tasks.labels.blend import LabelBlend, LabelFormula, Weights
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.labels.ranking import LabelRanker
from hyperbranch.tasks.task import ENOUGH

_READ_THE_NETWORK = ("khime", "vote", "spectral")
_FAVOURITES = 20
_DRAWN = 30


class _Cells(NamedTuple):
    """Node–label pairs: all true ones, each node's favourites, and a sample of the others."""

    terms: Array
    """(2·members, cells)."""
    hidden: Array
    implied: Array
    counts: Array
    """How many cells each stands for."""
    nodes: Array


def weigh(ranker: LabelRanker, holdout: LabelHoldout, rng: np.random.Generator) -> LabelBlend:
    """Where too few nodes without annotations are held out, the methods that read the network
    share them evenly: what suits annotated nodes may know nothing of the others."""
    annotated, bare = (
        _formula(list(ranker.models), _sample(ranker, holdout, nodes, rng), holdout.say)
        if len(nodes) >= ENOUGH
        else None
        for nodes in holdout.groups
    )
    readers = [name for name in ranker.models if name in _READ_THE_NETWORK]
    bare = bare or LabelBlend.even(readers or list(ranker.models)).bare
    return LabelBlend(annotated or bare, bare)


def _sample(
    ranker: LabelRanker, holdout: LabelHoldout, nodes: Array, rng: np.random.Generator
) -> _Cells:
    labels, parts = ranker.columns.labels, []
    chance = min(_DRAWN / len(labels), 1.0)
    for part in ranker.blocks(nodes):
        heads, open_ = ranker.heads(part, set(ranker.models)), ~ranker.barred(part)
        hidden, implied = (
            m[part][:, labels].toarray() > 0 for m in (holdout.hidden, holdout.closure)
        )
        sure = implied.copy()
        for kind in zip(*(heads[name] for name in ranker.models), strict=True):
            np.put_along_axis(
                sure, top_k(np.where(open_, sum(kind), -np.inf), _FAVOURITES), True, 1
            )
        at = np.nonzero((sure | (rng.random(sure.shape, np.float32) < chance)) & open_)
        terms = np.array([head[at] for name in ranker.models for head in heads[name]], float)
        parts.append(
            (terms, hidden[at], implied[at], np.where(sure[at], 1, 1 / chance), part[at[0]])
        )
    return _Cells(*map(np.hstack, zip(*parts, strict=True)))


def _formula(names: list[str], cells: _Cells, say: Array) -> LabelFormula | None:
    if not cells.hidden.any() or cells.implied.all():
        return None
    ranked = cells.hidden | ~cells.implied
    lists = np.unique(cells.nodes[ranked], return_inverse=True)[1]
    wanted, counts = cells.hidden[ranked], cells.counts[ranked]
    specific = _prune(
        names, cells.terms[:, ranked], lambda t: stack_ranks(t, wanted, counts, lists)
    )
    weights = cells.counts * say[cells.nodes]
    applies = _prune(names, cells.terms, lambda t: stack_pairs(t, cells.implied, weights))
    return LabelFormula(specific, applies) if specific and applies else None


def _prune(names: list[str], terms: Array, pool: Callable[[Array], Array]) -> Weights:
    """The weights of the members that have a say, the greatest first."""
    terms = terms.reshape(len(names), 2, -1)
    weights = pool(terms.reshape(2 * len(names), -1)).reshape(-1, 2)
    say = np.einsum("mh,mhc->mc", weights, terms).std(axis=1)
    kept = np.flatnonzero(say > LEAST_CONTRIBUTION * say.sum())
    if 0 < len(kept) < len(names):
        return _prune([names[at] for at in kept], terms[kept], pool)
    return {names[at]: weights[at].tolist() for at in np.argsort(-say)[: len(kept)]}
