"""Opening a model file."""

import os
from typing import Any

from hyperbranch.errors import InputError
from hyperbranch.io.archive import read_archive
from hyperbranch.models.registry import find_method
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.table import find_protocol


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file as the `NodeClassifier`, `LinkPredictor` or `LabelPredictor` that saved it.

    It predicts on the CPU, wherever it was trained.
    """
    estimator: Any = None

    def prepare(manifest: dict[str, Any]) -> None:
        """Import the classes of the file's records."""
        nonlocal estimator
        task = manifest["task"]
        for member in manifest["members"]:
            _ = find_method(task, member).model
        estimator = find_protocol(task).estimator(
            manifest["method"], settings=manifest["settings"], seed=manifest["seed"]
        )

    _, fitted = read_archive(path, "model", prepare)
    if not isinstance(fitted, Fitted):
        raise InputError(f"{path}: this model file holds no model. Fit again")
    estimator._result = fitted
    return estimator
