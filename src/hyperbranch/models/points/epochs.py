"""The epoch loop of the Numba methods: patience, checkpoints and curves."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from pydantic import Field

from hyperbranch.data.problems import Pairs
from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import auroc
from hyperbranch.models.points.closeness import Points
from hyperbranch.runtime.progress import track
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

Curves: TypeAlias = dict[str, list[float]]


class EpochSettings(Settings):
    epochs: int = Field(100, ge=1)
    patience: int | None = Field(None, ge=1)
    """Stop after so many epochs without a better one, and go back to the best. Epochs are judged
    by the validation pairs where there are any, and otherwise by the loss."""


def run_epochs(
    state: dict[str, Array],
    step: Callable[[int], float],
    settings: EpochSettings,
    run: Run,
    *,
    validate: Callable[[], float] | None = None,
    warm_up: int = 0,
) -> Curves:
    """Call `step(epoch)`, which changes the arrays of `state` in place and returns the loss.

    A step may depend on nothing but `state` and the epoch, so that a resumed run ends as an
    uninterrupted one does. Patience overlooks the first `warm_up` epochs.
    """
    saved = run.restore() or {"state": {}, "best": {}, "curves": {"loss": []}}
    _assign(state, saved["state"])
    saved["state"], curves = state, saved["curves"]
    for epoch in track(range(len(curves["loss"]), settings.epochs), "Training"):
        if _epochs_since_best(curves, warm_up) == settings.patience:
            break
        curves["loss"].append(step(epoch))
        if validate:
            curves.setdefault("validation auroc", []).append(validate())
        if settings.patience and _epochs_since_best(curves, warm_up) == 0:
            saved["best"] = {name: array.copy() for name, array in state.items()}
        run.checkpoint(lambda: saved)
    _assign(state, saved["best"])
    return curves


def link_validator(pairs: Pairs | None, points: Callable[[], Points]) -> Callable[[], float] | None:
    """The AUROC of the current points, if there are both edges and non-edges to tell apart."""
    if pairs is None or pairs.linked.all() or not pairs.linked.any():
        return None
    return lambda: auroc(pairs.linked, points().closeness(pairs.nodes))


def _epochs_since_best(curves: Curves, warm_up: int) -> int:
    merits = (curves.get("validation auroc") or np.negative(curves["loss"]))[warm_up:]
    return len(merits) - 1 - int(np.argmax(merits)) if len(merits) else 0


def _assign(state: dict[str, Array], values: dict[str, Array]) -> None:
    for name, array in values.items():
        state[name][...] = array
