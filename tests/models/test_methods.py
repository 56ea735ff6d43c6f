import os

import numpy as np
import pandas as pd
import pytest
import torch

import hyperbranch as hb
from hyperbranch.models.registry import METHODS
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.tasks.labels import predictor

TASKS = "classes", "links", "labels"
"""Those that have a network."""
EVERY = [(task, method) for task in TASKS for method in ["auto", *METHODS[task]]]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "method"), EVERY)
def test_method_repeats_from_its_config_and_survives_saving(fit, tmp_path, task, method):
    model = fit(task, method)
    predictions = model.predict()
    assert predictions["probability"].between(0, 1).all()
    model.save(tmp_path / "model.hb")
    loaded = hb.load(tmp_path / "model.hb", jobs=2)
    pd.testing.assert_frame_equal(loaded.predict(), predictions)
    pd.testing.assert_frame_equal(fit(task, method, model.config).predict(), predictions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "method", "change"),
    [
        ("classes", "khgcn", {"aggregation": "curv"}),
        ("classes", "khgcn", {"aggregation": "attention"}),
        ("classes", "khgcn", {"homophily": 1}),
        ("classes", "khgcn", {"trainable_c": False}),
        ("classes", "khgcn", {"space": "lorentz"}),
        ("classes", "khgcn", {"pretrain": 5}),
        *(
            ("links", "khgcn", {"curvature": name})
            for name in ("lin-lu-yau", "sinkhorn", "jaccard", "forman", "balanced-forman")
        ),
        ("labels", "hime", {"lru_period": 0}),
        ("labels", "hime", {"is_a": 0}),
        ("labels", "hime", {"walks": 2}),
        ("labels", "khime", {"curvature_weight": 0}),
        ("labels", "khime", {"taxonomy_loss": 1}),
        ("labels", "khime", {"layers": 2}),
        ("labels", "khime", {"layers": 0, "space": "euclidean", "branches": 1}),
    ],
)
def test_each_part_changes_the_result(fit, task, method, change):
    usual, changed = (
        fit(task, method, settings).predict(top=2)["probability"] for settings in ({}, change)
    )
    assert np.isfinite(changed).all()
    assert not np.array_equal(usual, changed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "method"), [("classes", "khgcn"), ("links", "rhime"), ("labels", "khime")]
)
def test_patience_stops_training(fit, task, method):
    model = fit(task, method, {"epochs": 200, "patience": 2})
    assert len(model.fitted.members[0].model.curves()["loss"]) < 200


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_row_order_changes_nothing(fit, groups, task):
    rows = pd.read_csv(groups / "edges.tsv", sep="\t", dtype=str, keep_default_na=False)
    shuffled = rows.sample(frac=1, random_state=0).set_axis(["target", "source"], axis=1)
    first, second = (fit(task, graph=hb.read_graph(each)).predict() for each in (rows, shuffled))
    pd.testing.assert_frame_equal(first, second)


def test_unknown_setting_lists_the_known_ones():
    with pytest.raises(hb.InputError, match=r"no setting 'depth'.*dim.*layers"):
        hb.NodeClassifier("khgcn", settings={"depth": 2})


def test_job_that_cannot_fit_is_refused_at_the_start_with_the_mend(fit, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "10")
    with pytest.raises(hb.InputError, match=r"GB of memory.*dim"):
        fit("links", "khgcn", {"dim": 10_000})


@pytest.mark.parametrize(
    ("kind", "method", "settings"),
    [
        (hb.LabelPredictor, "khime", {"dim": 10**8}),
        (hb.LinkPredictor, "pagerank", {"restart": 1e-12}),
        (hb.NodeClassifier, "khgcn", {"decoder_layers": 10**8}),
        (hb.NodeClassifier, "logistic", {"hops": 10**8}),
    ],
)
def test_absurd_setting_is_refused_before_any_input_is_read(kind, method, settings):
    with pytest.raises(hb.InputError, match=f"{min(settings)}=.* than or equal to"):
        kind(method, settings=settings)


@pytest.mark.parametrize(("jobs", "callers", "used"), [(1, 2, 1), (None, 1, 1), (None, 2, 2)])
def test_predict_keeps_to_its_jobs_or_to_the_callers_limit(
    fit, monkeypatch, tmp_path, jobs, callers, used
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    fit("labels", "frequency").save(tmp_path / "model.hb")
    threads, rank = [], predictor.rank
    monkeypatch.setattr(
        predictor, "rank", lambda *given: threads.append(torch.get_num_threads()) or rank(*given)
    )
    with limited_threads(callers):
        hb.load(tmp_path / "model.hb", jobs=jobs).predict()
    assert threads == [used]
