"""The demo, which predicts what kinds of animal, food or plant the bundled WordNet words are.

It hides some of WordNet's answers from the fit, and checks the predictions against those.
"""

import gzip
import random
from importlib.resources import files
from pathlib import Path

import pandas as pd

from hyperbranch.analysis.curvature import curvature
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.errors import InputError, option
from hyperbranch.io.atomic import replacing
from hyperbranch.io.read import read_graph
from hyperbranch.io.write import write_table
from hyperbranch.report.model import write_report
from hyperbranch.runtime.progress import quietly
from hyperbranch.tasks.labels.predictor import LabelPredictor
from hyperbranch.tasks.labels.task import VALIDATION_FRACTION

WORDS = ["kiwi", "longan", "malvasia", "chinkapin", "rye"]
"""The report suggests these words as examples, and opens on the first."""
_SETTINGS = {"epochs": 6, "branches": 8}
"""Few epochs keep the demo short. With 4 branches, some seeds give all kiwi's senses to one."""
_EXAMPLES = 10
_MAX_SIZE = 200
"""A label on more words than this, such as "plant", is too general to be a good example."""
_TABLES = ["edges.tsv", "taxonomy.tsv", "annotations.tsv", "classes.tsv"]
_OUTPUTS = ["model.hb", "predictions.tsv", "curvature.tsv", "report.html"]


def run_demo(folder: Path, *, jobs: int | None = None) -> tuple[LabelPredictor, pd.DataFrame]:
    """Write the inputs and every output to a folder. Return the model and its best predictions.

    Those have a further column, `true`.
    """
    write_inputs(folder)
    with quietly():
        words = pd.read_csv(folder / "annotations.tsv", sep="\t", na_filter=False)[["node"]]
        graph = read_graph(folder / "edges.tsv", nodes=words.drop_duplicates())
        model = LabelPredictor(settings=_SETTINGS, jobs=jobs)
        model.fit(graph, folder / "taxonomy.tsv", folder / "known.tsv", split="random")
        model.save(folder / "model.hb")
        write_table(curvature(graph, jobs=jobs), folder / "curvature.tsv")
        page, lineup = folder / "report.html", model.definition.lineup
        best = write_report(page, model.fitted, lineup, model.method, model.seed, model.jobs, WORDS)
    hidden = pd.read_csv(folder / "hidden.tsv", sep="\t", na_filter=False)
    best = checked(best, hidden, model.fitted.problem.taxonomy)
    write_table(best, folder / "predictions.tsv")
    return model, best


def checked(rows: pd.DataFrame, hidden: pd.DataFrame, taxonomy: Taxonomy) -> pd.DataFrame:
    """The rows with `true`: whether the node's hidden annotations have or imply the label."""
    answers, labels = taxonomy.ancestors[
        pd.Index(taxonomy.ids).get_indexer(hidden["label"])
    ].nonzero()
    implied = set(zip(hidden["node"].to_numpy()[answers], taxonomy.ids[labels], strict=True))
    return rows.assign(
        true=[pair in implied for pair in zip(rows["node"], rows["label"], strict=True)]
    )


def examples(best: pd.DataFrame) -> pd.DataFrame:
    """The likeliest specific predictions that several partners support. `true` plays no part.

    Each word and each label stands once, and no word is offered as a kind of itself.
    """
    counts = best["support"].str.extract(r"^(?P<text>(?P<partners>\d+) of [^;]+)")
    rows = best.assign(support=counts["text"])[counts["partners"].astype(float) > 1]
    rows = rows[(rows["label_size"] <= _MAX_SIZE) & (rows["node"] != rows["name"])]
    rows = rows.sort_values("probability", ascending=False, kind="stable")
    rows = rows.drop_duplicates("label").drop_duplicates("node")
    return rows[["node", "name", "probability", "true", "support"]].head(_EXAMPLES)


def tally(rows: pd.DataFrame) -> str:
    """How many of the rows came true, beside the sum of their probabilities."""
    true, expected = rows["true"].sum(), rows["probability"].sum()
    return f"{true} of {len(rows)} are true, and their probabilities expected {expected:.0f}"


def _divide(table: bytes) -> tuple[bytes, bytes]:
    """The rows that the fit is given, and those hidden from it, as many as probabilities assume."""
    (header, *rows), rng = table.splitlines(keepends=True), random.Random(0)
    known, hidden = [header], [header]
    for row in rows:
        (hidden if rng.random() < VALIDATION_FRACTION else known).append(row)
    return b"".join(known), b"".join(hidden)


def write_inputs(folder: Path) -> None:
    """Unpack the tables, but never over a file that an earlier demo did not write."""
    bundle = files("hyperbranch") / "demo_data"
    inputs = {"NOTICE": (bundle / "NOTICE").read_bytes()}
    inputs |= {name: gzip.decompress((bundle / f"{name}.gz").read_bytes()) for name in _TABLES}
    inputs["known.tsv"], inputs["hidden.tsv"] = _divide(inputs["annotations.tsv"])
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the demo")
    theirs = [n for n in inputs if (folder / n).exists() and (folder / n).read_bytes() != inputs[n]]
    if not (folder / "NOTICE").exists():
        theirs += [name for name in _OUTPUTS if (folder / name).exists()]
    if theirs:
        raise InputError(
            f"the demo would replace {folder / theirs[0]}. "
            f"Name another folder with {option('output')}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in inputs.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
