"""The one PyTorch training loop: Adam, early stopping, checkpoints and data parallelism."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hyperbranch.data.stored import Array, Stored
from hyperbranch.errors import InputError
from hyperbranch.nn.linear import dropout_generator
from hyperbranch.runtime import workers
from hyperbranch.runtime.progress import track
from hyperbranch.training.optimiser import Optimiser
from hyperbranch.training.run import Run, same_shapes
from hyperbranch.training.settings import TrainingSettings

_generator = threading.RLock()
_START, _BATCHES, _STEP = 101, 102, 103  # streams of random numbers


class Learner(nn.Module, ABC):
    """A network together with its data and its loss.

    `train` moves parameters and buffers to the device, and keeps the best `state_dict`, so data
    belongs in buffers that are not persistent. All state that changes belongs in `state_dict`.
    Random numbers come from the given `rng`, or from the `dropout` of `nn/linear.py`.
    An `nn.Embedding(sparse=True)` is updated only in the rows that a batch touched.
    """

    metric = "score"
    """The name of what `validate` returns."""
    divides_batches = False
    """Whether `forward` shares a batch among the workers itself. If so, each worker gives it the
    whole batch and the same random numbers."""

    @abstractmethod
    def batches(self, rng: np.random.Generator) -> Sequence[Array]:
        """One epoch's examples, as arrays that workers can split along the first axis."""

    @abstractmethod
    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        """The mean loss over a batch."""

    def validate(self) -> float | None:
        """The figure to maximise. With no validation data, return None: the last epoch is kept."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Adam's groups, for parameters that need their own `lr` or `weight_decay`."""
        return [{"params": list(self.parameters())}]

    def schedule(self, done: float) -> float:
        """The factor on the learning rate, when this share of the epochs is done."""
        return 1.0


@dataclass(eq=False)
class TrainingState(Stored, stored_as="TrainingState"):
    """Where a run stands. With the weights and Adam's moments, this is its checkpoint."""

    epoch: int = 0
    step: int = 0
    loss_sum: float = 0.0
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best: dict[str, Array] | None = None
    weights: dict[str, Array] | None = None
    moments: Any = None


@contextmanager
def seeded(run: Run) -> Iterator[None]:
    """Seed PyTorch for a block, such as building a network, then restore the caller's generator.

    The generator is global, so two threads take turns.
    """
    device = torch.device(run.device)
    with _generator, torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed = _seed(run.rng(_START))
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def in_batches(examples: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Shuffled batches of nearly equal size, or all examples at once for a size of 0."""
    if not size:
        return [examples]
    return np.array_split(examples[rng.permutation(len(examples))], -(-len(examples) // size))


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def train(learner: Learner, settings: TrainingSettings, run: Run) -> dict[str, list[float]]:
    """Leave the learner on the device, in eval mode, at its best epoch. Returns the curves."""
    trainer = _Trainer(learner.to(run.device), settings, run)
    state = trainer.state
    for _ in track(range(state.epoch, settings.epochs), "Training"):
        copy_context().run(trainer.run_epoch)  # which keeps its dropout's generator to itself
        trainer.close_epoch()
        if state.scores and state.epoch - 1 - state.best_epoch == settings.patience:
            break
    if state.best is None:
        return {"loss": state.losses}
    load_weights(learner, state.best)
    return {"loss": state.losses, f"validation {learner.metric}": state.scores}


class _Trainer:
    """Every step draws from its own seed, so a resumed run repeats an uninterrupted one."""

    def __init__(self, learner: Learner, settings: TrainingSettings, run: Run) -> None:
        self.learner, self.settings, self.run = learner, settings, run
        self.device = torch.device(run.device)
        saved = run.restore(self._can_resume)
        self.state: TrainingState = saved or TrainingState()
        if self.state.weights is not None:
            load_weights(learner, self.state.weights)
        workers.share_first(learner.parameters())  # another processor may draw other ones
        self.optimiser = Optimiser(
            learner, learner.parameter_groups(), settings.learning_rate, settings.weight_decay
        )
        if self.state.moments is not None:
            self.optimiser.load(self.state.moments)
        self.state.weights = self.state.moments = None

    def run_epoch(self) -> None:
        state, is_whole = self.state, self.learner.divides_batches
        self.learner.train()
        self.optimiser.scale_rate(self.learner.schedule(state.epoch / self.settings.epochs))
        batches = self.learner.batches(self.run.rng(_BATCHES, state.epoch))
        for step in range(state.step, len(batches)):
            self.run.checkpoint(self._snapshot)
            rng = self.run.rng(_STEP, state.epoch, step, 0 if is_whole else workers.rank())
            dropout_generator.set(torch.Generator(self.device).manual_seed(_seed(rng)))
            loss = self.learner(batches[step] if is_whole else workers.share(batches[step]), rng)
            loss.backward()
            workers.average_gradients(self.learner)
            self.optimiser.step()
            state.loss_sum += loss.item()
            state.step += 1

    def close_epoch(self) -> None:
        state = self.state
        loss = state.loss_sum / max(state.step, 1)
        if not math.isfinite(loss):
            raise InputError(
                f"training diverged in epoch {state.epoch + 1}. Set a smaller learning_rate"
            )
        state.losses.append(loss)
        self.learner.eval()
        norms = [part for part in self.learner.modules() if isinstance(part, nn.BatchNorm1d)]
        workers.share_first(each for norm in norms for each in norm.buffers())  # to predict alike
        with torch.no_grad():
            score = workers.agree(self.learner.validate())
        if score is not None:
            state.scores.append(float(score))
            if state.best is None or score > state.scores[state.best_epoch]:
                state.best, state.best_epoch = weights_of(self.learner), state.epoch
        state.epoch, state.step, state.loss_sum = state.epoch + 1, 0, 0.0

    def _can_resume(self, state: TrainingState) -> bool:
        """Another release's default may have been another network, or more epochs."""
        assert state.weights is not None
        is_alike = same_shapes(state.weights, self.learner.state_dict())
        return is_alike and state.epoch < self.settings.epochs

    def _snapshot(self) -> TrainingState:
        return replace(self.state, weights=weights_of(self.learner), moments=self.optimiser.save())


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
