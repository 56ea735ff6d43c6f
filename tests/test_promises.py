"""What is released stays. `scripts/pin_release.py` writes the files in released/."""

import gzip
import inspect
import io
import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hyperbranch as hb
from hyperbranch.io.archive import read_manifest, read_records
from hyperbranch.io.migrations import migrate, records_in
from scripts import pin_release

RELEASED = Path(__file__).parent / "released"


def pinned(pattern):
    paths = sorted(RELEASED.glob(f"version-*/{pattern}"))
    return [pytest.param(path, id=f"{path.parents[1].name}-{path.stem}") for path in paths]


def test_interface_keeps_all_that_it_promised():
    promised = set((RELEASED / "interface.txt").read_text().splitlines())
    assert sorted(promised - set(pin_release.interface())) == []


def test_each_public_name_has_a_docstring():
    assert [name for name, thing in pin_release.public().items() if not inspect.getdoc(thing)] == []


def read(path, like):
    """A pinned table, with its text as text."""
    text = {name: str for name in like if not pd.api.types.is_numeric_dtype(like[name])}
    empty = {name: [""] for name in like if name not in text}
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=empty)


def without_pairs_on_a_threshold(found, expected):
    """Version 1's trees split at the very values of training pairs, whose last bit depends on the
    processor. So the release itself scores about one pair in a thousand otherwise elsewhere."""
    scores = [table.set_index(["source", "target"])["score"] for table in (found, expected)]
    same = [np.isclose(one, other[one.index], 1e-4, 1e-5) for one, other in (scores, scores[::-1])]
    assert same[0].mean() > 0.995
    return without_rows(found, ~same[0]), without_rows(expected, ~same[1])


def without_rows(table, dropped):
    """The rows below a dropped one move up in their source's ranking."""
    above = pd.Series(dropped).groupby(table["source"]).cumsum()
    return table.assign(rank=table["rank"] - above)[~dropped]


def pinned_answers(path):
    """The arguments of each pinned call of `predict`, with its table."""
    if (whole := path.with_suffix(".tsv.gz")).exists():
        return [({"top": "all"}, gzip.decompress(whole.read_bytes()).decode())]
    return json.loads(gzip.decompress(path.with_suffix(".json.gz").read_bytes()))


@pytest.mark.parametrize("path", pinned("models/*.hb"))
def test_released_model_gives_the_predictions_that_it_gave(path):
    model = hb.load(path, jobs=1)
    for question, table in pinned_answers(path):
        if "pairs" in question and path.parents[1].name == "version-2" and model.fitted.scores:
            question |= {"prior": 0.5}  # the upgrade step of the changelog
        found = pin_release.ask(model, question, path.parents[1] / "inputs")
        expected = read(io.StringIO(table), found)
        assert found.columns[: expected.shape[1]].tolist() == expected.columns.tolist()
        if path.parents[1].name == "version-1":
            if model.task == "links" and "boosted" in model.fitted.predictors:
                found, expected = without_pairs_on_a_threshold(found, expected)
            if model.task == "labels":  # `support` has gained a first part, with counts
                found["support"] = found["support"].str.replace(
                    r"^\d+ of [^;]*;? ?", "", regex=True
                )
        assert_same_rows(found, expected, str(question))


def assert_same_rows(found, expected, question):
    """Rows whose scores differ by rounding alone may swap, so the order is checked apart."""
    ranked_by = "score" if "score" in expected else "probability"
    np.testing.assert_allclose(found[ranked_by], expected[ranked_by], 1e-4, 1e-5, err_msg=question)
    if "rank" in expected:
        np.testing.assert_array_equal(found["rank"], expected["rank"], err_msg=question)
    keys = expected.columns[:2].tolist()
    found, expected = (
        table[expected.columns.drop("rank", errors="ignore")].sort_values(keys, ignore_index=True)
        for table in (found, expected)
    )
    pd.testing.assert_frame_equal(
        found, expected, check_dtype=False, rtol=1e-4, atol=1e-5, obj=question.strip("{}")
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", pinned("models/*-auto.hb"))
def test_released_model_can_be_drawn_and_saved_again(path, tmp_path):
    model = hb.load(path)
    assert "disk" in model.figures()
    model.save(tmp_path / "again.hb")
    pd.testing.assert_frame_equal(hb.load(tmp_path / "again.hb").predict(), model.predict())


CARRIED_ON = {
    "version-2/classes-khgcn": "fit.khgcn",
    "version-2/labels-khime": "fit.all.khime",
}
"""The old stages that learned from just the rows that the user gave, and so are not done again.
A field that a later release adds to a problem must be None or empty, or else this is lost."""


@pytest.mark.slow
@pytest.mark.parametrize("folder", pinned("checkpoints/*"))
def test_released_checkpoint_resumes_and_leaks_nothing_into_the_scores(folder, tmp_path, caplog):
    pin = pin_release.Pin(**json.loads((folder / "fit.json").read_text()))
    fit = folder.parents[1] / "inputs", folder.name.split("-")[0], pin
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with caplog.at_level(logging.INFO, "hyperbranch"):
        model = pin_release.fit(*fit, checkpoint=tmp_path, resume=True)
    assert "Resuming" in caplog.text
    assert np.isfinite(model.embeddings("tangent").filter(regex="^x")).all(axis=None)
    if stage := CARRIED_ON.get(f"{folder.parents[1].name}/{folder.name}"):
        assert f"Resuming from {tmp_path / stage}.ckpt" in caplog.text
    if "done again" in caplog.text:
        pd.testing.assert_frame_equal(model.scores, pin_release.fit(*fit).scores)


def test_format_is_the_pinned_one():
    """If this fails, extend the last step of io/migrations.py, and run `pin_release.py format`."""
    assert pin_release.stored_names() == (RELEASED / "format.txt").read_text().splitlines()


def migrated_records():
    for pattern, kind in ("models/*.hb", "model"), ("checkpoints/*/*.ckpt", "checkpoint"):
        for path in RELEASED.glob(f"version-*/{pattern}"):
            content = read_records(path, kind)
            migrate(content, read_manifest(path, kind, lambda _: None)["format_version"])
            yield from records_in(content)


def test_pinned_files_hold_every_record_and_migrate_to_exactly_its_fields():
    """A new record needs a pin in `pin_release.MODELS`, and a changed one needs a migration."""
    found = {" ".join([record.name, *sorted(record.fields)]) for record in migrated_records()}
    assert sorted(found) == pin_release.stored_names()
