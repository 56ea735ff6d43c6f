"""What the benchmarks share: the public data, the chosen settings, scoring and printing."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("HYPERBRANCH_SHARED", HERE.parents[1] / "shared"))
DATA = SHARED / "data"
RESULTS = HERE / "results"


def data_file(dataset: str, stem: str) -> Path | None:
    """A data set's table, such as its "edges", whatever the suffix."""
    if not DATA.is_dir():
        sys.exit(f"There is no {DATA}. Set HYPERBRANCH_SHARED to the folder that holds data/.")
    return next((DATA / dataset).glob(f"{stem}.*"), None)


def chosen_settings(dataset: str, task: str, method: str) -> dict[str, Any]:
    """The settings that were chosen on validation data, or none."""
    path = HERE / "settings" / f"{dataset}-{task}-{method}.toml"
    return tomllib.loads(path.read_text()) if path.exists() else {}


def score(question: str, dataset: str, predictions: pd.DataFrame) -> dict[str, float]:
    """Score predictions with the script that comes with the data, which shares no code with us."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.tsv"
        predictions.to_csv(path, sep="\t", index=False)
        command = [sys.executable, SHARED / "score.py", question, DATA / dataset, path]
        return json.loads(subprocess.check_output(command))


def print_table(rows: list[dict[str, Any]]) -> None:
    """Print rows as the docs show them."""
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True), end="\n\n")
