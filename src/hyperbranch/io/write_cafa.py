"""Label predictions as CAFA's submission table: target, term and confidence, with no header."""

import logging
import os

import pandas as pd

from hyperbranch.errors import InputError
from hyperbranch.io.write import open_text, write_rows

log = logging.getLogger(__name__)


def write_cafa(frame: pd.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write a table of predicted labels. CAFA wants confidences in (0, 1], to three decimals."""
    if frame["probability"].isna().any():
        raise InputError("CAFA's table needs probabilities, and this model had too few annotations")
    for column in ("node", "label"):
        _refuse_spaces(frame[column])
    rounded = frame["probability"].astype(float).round(3)
    table = frame[["node", "label"]].assign(probability=rounded)[rounded > 0]
    if dropped := len(frame) - len(table):
        log.warning(
            "Left out %s predictions whose probability rounds to 0.000, which CAFA does not allow.",
            f"{dropped:,}",
        )
    with open_text(path) as stream:
        write_rows(table, stream, "\t")


def _refuse_spaces(ids: pd.Series) -> None:
    for text in map(str, ids.unique()):
        if text.split() != [text]:
            raise InputError(
                f"CAFA's table is split at spaces, so it cannot hold the {ids.name} {text!r}. "
                "Rename it, or write a .tsv file"
            )
