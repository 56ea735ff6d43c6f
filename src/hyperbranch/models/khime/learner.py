"""khime's training: hide some of a node's annotations, and predict them from the rest."""

import math
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from hyperbranch.data.stored import Array
from hyperbranch.models.khime.context import MAX_KEPT_VOTES
from hyperbranch.models.khime.network import KhimeNetwork
from hyperbranch.models.khime.terms import MASKED, Targets, Terms, loss_and_gradients
from hyperbranch.runtime.parallel import together
from hyperbranch.training.loop import Learner, in_batches

_HIDDEN_ANNOTATIONS = 0.3
_HIDDEN_NODES = 0.2
_KNOWN_WEIGHT = 0.1
"""The weight in the loss of a node's unhidden labels, which keeps its branches near them."""
_LABEL_RATE = 3
_MAX_EPOCH_NODES = 20_000
"""An epoch takes a sample of no more annotated nodes than this."""


class FusedLoss(torch.autograd.Function):
    """`loss_and_gradients`, as autograd sees it. The `Terms` come last."""

    @staticmethod
    def forward(
        ctx: Any, targets: Targets, features: csr_array, is_flat: bool, *terms: Tensor
    ) -> Tensor:
        arrays = Terms(*(np.ascontiguousarray(each.detach()) for each in terms))
        loss, ctx.gradients = loss_and_gradients(arrays, features, is_flat, targets)
        return torch.tensor(loss)

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *(d_loss * torch.from_numpy(each) for each in ctx.gradients)


class KhimeLearner(Learner):
    metric = "log likelihood"

    def __init__(self, network: KhimeNetwork, rng: np.random.Generator) -> None:
        super().__init__()
        self.network, self.context, self.settings = network, network.context, network.settings
        direct = self.context.direct
        nodes = rng.permutation(np.flatnonzero(np.diff(direct.indptr)))
        held_out = min(len(nodes) // 10, 1000) if self.settings.patience else 0
        self.validation, self.nodes = nodes[:held_out], nodes[held_out:]
        self._voted, self._votes = np.sort(nodes), self._votes_to_keep(nodes)
        counts = np.array([direct.sum(axis=0), self.context.closure.sum(axis=0)]) + 0.5
        shares = counts / (len(nodes) + 1)
        with torch.no_grad():  # the 3 offsets the first distances
            network.bias.copy_(torch.from_numpy(np.log(shares / (1 - shares))) + 3)

    def batches(self, rng: np.random.Generator) -> list[Array]:
        nodes = rng.permutation(self.nodes)[:_MAX_EPOCH_NODES]
        size = self.settings.batch_size or min(max(len(nodes) // 24, 16), 256)
        return in_batches(nodes, size, rng)

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        shown = _hide(self.context.direct[batch], rng)
        closed = self.context.close(shown)
        terms, features, targets = together(
            lambda: self.network.terms(batch, shown, closed, rng),
            lambda: self.context.pair_features(batch, closed, self._known_votes(batch)),
            lambda: self.targets(batch, closed),
        )
        if terms.left.is_cpu:
            loss = FusedLoss.apply(targets, features, self.settings.space == "euclidean", *terms)
        else:
            loss = self.plain_loss(self.network(terms, features), targets)
        if self.settings.taxonomy_loss and self.context.is_a.size:
            loss = loss + self.settings.taxonomy_loss * self._taxonomy_loss(len(batch), rng)
        return loss

    def targets(self, nodes: Array, shown: csr_array) -> Targets:
        """For these nodes, of whose closure the network saw only `shown`."""
        direct, true = self.context.direct[nodes], self.context.closure[nodes]
        cells = np.repeat(np.arange(true.shape[0]), np.diff(true.indptr)), true.indices
        is_shown = shown[cells] > 0
        is_hidden = (direct[cells] > 0) & ~is_shown
        unit = 1 / max(int(np.count_nonzero(~is_shown)), 1)
        of_applies = np.where(is_shown, _KNOWN_WEIGHT * unit, unit)
        return Targets(true, is_hidden / max(is_hidden.sum(), 1), of_applies, unit)

    def plain_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """The binary cross-entropy of the labels that apply, plus a loss for the specific ones."""
        (specific, applies), true = logits.unbind(1), self._dense(targets.true)
        of_specific, of_applies = (
            self._dense(csr_array((each, targets.true.indices, targets.true.indptr), true.shape))
            for each in (targets.of_specific, targets.of_applies)
        )
        weights = of_applies + targets.of_false * (1 - true)
        loss = functional.binary_cross_entropy_with_logits(applies, true, weights, reduction="sum")
        # Each hidden annotation competes with the wrong labels alone, as it does in the MRR.
        wrong = torch.add(specific, true, alpha=MASKED).logsumexp(1, keepdim=True)
        return loss + (of_specific * functional.softplus(wrong - specific)).sum()

    def validate(self) -> float | None:
        if not len(self.validation):
            return None
        return -self(self.validation, np.random.default_rng(0)).item()

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The labels' steps, biases and scales have far to go, in a few hundred updates."""
        own = list(self.network.parameters(recurse=False))
        layers = [each for layer in self.network.children() for each in layer.parameters()]
        rate = _LABEL_RATE * self.settings.learning_rate
        return [{"params": own, "lr": rate}, {"params": layers}]

    def schedule(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2

    def _votes_to_keep(self, nodes: Array) -> list[csr_array]:
        """No epoch changes the neighbours' votes, so they are computed once if they are few."""
        sample = nodes[:100]
        entries = sum(each.nnz for each in self.context.votes(sample))
        is_small = entries * len(nodes) <= MAX_KEPT_VOTES * len(sample)
        return self.context.votes(np.sort(nodes)) if is_small else []

    def _known_votes(self, batch: Array) -> list[csr_array]:
        rows = np.searchsorted(self._voted, batch)
        return [each[rows] for each in self._votes]

    def _taxonomy_loss(self, count: int, rng: np.random.Generator) -> Tensor:
        """A label should lie nearer to its parent than to any label outside its lineage."""
        children, parents = rng.choice(self.context.is_a, count, axis=1)
        points = self.network.labels()
        closeness = -self.network.distances(
            *self.network.factors(points[children][:, None], points)
        )
        lineages = self._dense(self.context.ancestors[children])
        others = torch.add(closeness, lineages, alpha=MASKED).logsumexp(1)
        return functional.softplus(others - closeness[np.arange(count), parents]).mean()

    def _dense(self, rows: csr_array) -> Tensor:
        return torch.from_numpy(rows.toarray()).to(self.network.device, torch.float32)


def _hide(direct: csr_array, rng: np.random.Generator) -> csr_array:
    """Each row loses at least one annotation, and some rows lose all. No row may be empty."""
    counts = np.diff(direct.indptr)
    shown = rng.random(direct.nnz) >= _HIDDEN_ANNOTATIONS
    shown &= np.repeat(rng.random(len(counts)) >= _HIDDEN_NODES, counts)
    whole = np.add.reduceat(shown, direct.indptr[:-1]) == counts
    shown[(direct.indptr[:-1] + rng.integers(counts))[whole]] = False
    kept = csr_array(
        (shown.astype(np.float32), direct.indices, direct.indptr), direct.shape, copy=True
    )
    kept.eliminate_zeros()
    return kept
