"""Learning each kernel's weight from held-out nodes, by the gradient of their loss."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.data.weighing import KernelWeights
from hyperbranch.models.kernel_ridge.losses import HeldOutLoss
from hyperbranch.models.sources import Kernel
from hyperbranch.numerics.operators import SHARPNESSES, is_weighted, network_rows
from hyperbranch.numerics.ridge import ridge_factor, solve_with
from hyperbranch.selection.comparison import GROUPS, Estimate

MIN_HELD_OUT = 30
"""With fewer held-out nodes than this, the weights stay at their first guess."""
MAX_HELD_OUT, MAX_TRAINING = 600, 2000

_EVALUATIONS = 12
_LONE_WEIGHT = 0.4
_PRIOR = 1.0
"""The summed loss gains a penalty of this × (log weight − log first guess)² / 2."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Nodes to predict from a sample of the others, which is small enough to solve many times."""

    nodes: Array
    training: Array
    targets: csr_array
    """(training, outputs)."""
    loss: HeldOutLoss
    hints: csr_array | None = None
    """(nodes, outputs) ones."""


class HeldOutRegression:
    """The held-out nodes' scores and loss, under any weights of these kernels."""

    def __init__(self, held_out: HeldOut, kernels: Mapping[str, Kernel]) -> None:
        self.targets, self.loss, self.hints = held_out.targets, held_out.loss, held_out.hints
        self.size = len(held_out.nodes)
        self.among_training, self.to_training = (
            {name: kernel.between(nodes, held_out.training) for name, kernel in kernels.items()}
            for nodes in (held_out.training, held_out.nodes)
        )

    def scores(self, weights: KernelWeights) -> Array:
        return self._solve(weights)[2]

    def gains(self, weights: KernelWeights) -> dict[str, float]:
        """How far the measure falls without each kernel that has a weight."""

        def measure(weights: KernelWeights) -> float:
            return self.loss.measure(self.scores(weights.within(self.to_training)))

        whole = measure(weights)
        return {name: whole - measure(weights.without(name)) for name in weights.kernels}

    def gradient(self, weights: KernelWeights, scale: float) -> tuple[float, Array]:
        """The mean loss, and its gradient by the logarithm of each weight, the hint and the scale.

        K is the kernel among the training nodes, and k that from the held-out nodes to them. With
        C = (K + λI)⁻¹, the shares are P = k·C, and their differential is dP = (dk − P·dK)·C.
        """
        factor, shares, scores = self._solve(weights)
        losses, by_scores, by_scale = self.loss.with_gradients(scores, scale)
        by_shares = self.targets @ by_scores.T - by_scores @ self.targets.mean(axis=0).astype("f")
        by_to = solve_with(factor, by_shares.T)
        by_among = shares.T @ by_to
        to, among = self.to_training, self.among_training
        gradient = [
            weight * (np.vdot(by_to, to[name]) - np.vdot(by_among, among[name]))
            for name, weight in weights.kernels.items()
        ]
        by_hint = 0.0 if self.hints is None else self.hints.multiply(by_scores).sum()
        return float(losses.mean()), np.array([*gradient, weights.hint * by_hint, scale * by_scale])

    def _solve(self, weights: KernelWeights) -> tuple[Array, Array, Array]:
        among, to = (
            np.asarray(sum(weight * kernels[name] for name, weight in weights.kernels.items()))
            for kernels in (self.among_training, self.to_training)
        )
        factor = ridge_factor(among, weights.ridge)
        shares = solve_with(factor, to)
        scores = regress(shares, self.targets)
        if self.hints is not None:
            scores += np.float32(weights.hint) * self.hints.toarray()
        return factor, shares, scores


def regress(shares: Array, targets: csr_array) -> Array:
    """The training nodes' targets, summed with each row of `shares` as the weights.

    Where a row's shares do not add up to 1, the mean target makes up the rest.
    """
    mean = targets.mean(axis=0).astype(np.float32)
    return shares @ targets + (1 - shares.sum(axis=1))[:, None] * mean


def training_sample(
    network: csr_array, candidates: Array, held_out: Array, rng: np.random.Generator
) -> Array:
    """Up to MAX_TRAINING candidates. Half are the nearest to the held-out nodes, the rest random.

    In a large graph, nodes drawn at random would hardly ever be neighbours.
    """
    rows = network_rows(network, 1.0) ** 2
    nearness = rows[candidates] @ rows[held_out].sum(axis=0)
    order = np.lexsort((rng.random(len(candidates)), -nearness))
    nearest, rest = np.split(candidates[order], [MAX_TRAINING // 2])
    return np.concatenate([nearest, rng.permutation(rest)])[:MAX_TRAINING]


def kernel_sharpness(strengths: csr_array, held_out: HeldOut | None) -> float:
    """The power on a network's strengths with which it alone has the least held-out loss."""
    if held_out is None or not is_weighted(strengths):
        return SHARPNESSES[0]

    def loss(power: float) -> float:
        kernel = Kernel(network_rows(strengths, power))
        regression = HeldOutRegression(held_out, {"network": kernel})
        scores = regression.scores(KernelWeights({"network": _LONE_WEIGHT}))
        return float(held_out.loss.with_gradients(scores, 1.0)[0].mean())

    return min(SHARPNESSES, key=loss)


def learn_weights(regression: HeldOutRegression, guess: KernelWeights) -> KernelWeights:
    """The weights with the least held-out loss. A source that does not clearly help gets none."""
    weights, scale = _minimise(regression, guess)

    def merit(weights: KernelWeights) -> Estimate:
        losses = regression.loss.with_gradients(regression.scores(weights), scale)[0]
        return Estimate.of_mean(-losses, np.arange(len(losses)) % GROUPS)

    best = merit(weights)
    # One at a time, the lightest first, so that of two equal sources one stays.
    for name in sorted(weights.kernels, key=weights.kernels.__getitem__):
        if len(weights.kernels) > 1 and not best.beats(without := merit(weights.without(name))):
            weights, best = weights.without(name), without
    return weights


def _minimise(regression: HeldOutRegression, guess: KernelWeights) -> tuple[KernelWeights, float]:
    """The weights, and the scale that the loss gives the scores."""
    start = np.log([*guess.kernels.values(), guess.hint, 1.0])

    def unpack(logs: Array) -> tuple[KernelWeights, float]:
        *values, hint, scale = np.exp(logs).tolist()
        kernels = dict(zip(guess.kernels, values, strict=True))
        return replace(guess, kernels=kernels, hint=hint), scale

    def objective(logs: Array) -> tuple[float, Array]:
        loss, gradient = regression.gradient(*unpack(logs))
        offsets, prior = logs - start, _PRIOR / regression.size
        return loss + prior * offsets @ offsets / 2, gradient + prior * offsets

    bounds = [(value - 6, value + 4) for value in start]
    options = {"maxfun": _EVALUATIONS, "ftol": 1e-4}
    best = scipy.optimize.minimize(objective, start, jac=True, bounds=bounds, options=options)
    return unpack(best.x)
