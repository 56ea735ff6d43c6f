import numpy as np
import pandas as pd
import pytest
import torch

import hyperbranch as hb
from hyperbranch.models.registry import METHODS
from hyperbranch.tasks.labels import predictor

EVERY = [(task, method) for task in METHODS for method in ["auto", *METHODS[task]]]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "method"), EVERY)
def test_method_repeats_from_its_config_and_survives_saving(fit, tmp_path, task, method):
    model = fit(task, method)
    predictions = model.predict()
    assert predictions["probability"].between(0, 1).all()
    model.save(tmp_path / "model.hb")
    loaded = hb.load(tmp_path / "model.hb")
    loaded.jobs = model.jobs  # the number of threads changes how kernel ridge's solution rounds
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
    model = fit(task, method, {"epochs": 2000, "patience": 2})
    assert len(model.fitted.members[0].model.curves()["loss"]) < 200


@pytest.mark.slow
@pytest.mark.parametrize("task", METHODS)
def test_row_order_changes_nothing(fit, groups, task):
    rows = pd.read_csv(groups / "edges.tsv", sep="\t", dtype=str, keep_default_na=False)
    shuffled = rows.sample(frac=1, random_state=0).set_axis(["target", "source"], axis=1)
    first, second = (fit(task, graph=hb.read_graph(each)).predict() for each in (rows, shuffled))
    pd.testing.assert_frame_equal(first, second)


def test_unknown_setting_lists_the_known_ones():
    with pytest.raises(hb.InputError, match=r"no setting 'depth'.*dim.*layers"):
        hb.NodeClassifier("khgcn", settings={"depth": 2})


def test_job_that_cannot_fit_is_refused_at_the_start_with_the_mend(fit):
    with pytest.raises(hb.InputError, match=r"GB of memory.*dim"):
        fit("links", "khgcn", {"dim": 10**9})


@pytest.mark.parametrize("jobs", [1, 3])
def test_predict_keeps_to_the_models_jobs(fit, monkeypatch, jobs):
    model, threads = fit("labels", "frequency"), []
    model.jobs, rank = jobs, predictor.rank
    monkeypatch.setattr(
        predictor, "rank", lambda *all: threads.append(torch.get_num_threads()) or rank(*all)
    )
    model.predict()
    assert threads == [jobs]
