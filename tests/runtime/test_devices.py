from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch

import hyperbranch as hb
from hyperbranch.data.problems import LinkProblem
from hyperbranch.models.khgcn.model import GnnLinks
from hyperbranch.models.registry import METHODS, parse_settings
from hyperbranch.tasks.members import obstacle

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

ON_TORCH = [
    (task, name, {})
    for task in METHODS
    for name in METHODS[task]
    if METHODS[task][name].model.uses_torch
]
BATCHED = [
    ("classes", "khgcn", {"batch_size": 16}),
    ("links", "hyp", {"batch_size": 64}),
    ("labels", "khime", {"taxonomy_loss": 1}),
]


@needs_gpu
@pytest.mark.parametrize(("task", "method", "settings"), ON_TORCH + BATCHED)
def test_model_trained_on_the_gpu_opens_on_the_cpu(fit, tmp_path, task, method, settings):
    torch.cuda.reset_peak_memory_stats()
    model = fit(task, method, settings, device="cuda")
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    model.save(tmp_path / "model.hb")
    pd.testing.assert_frame_equal(hb.load(tmp_path / "model.hb").predict(), model.predict())


@needs_gpu
@pytest.mark.parametrize(
    ("task", "method", "settings"),
    [("links", "khgcn", {}), ("classes", "lgcn", {}), ("labels", "khime", {"dropout": 0})],
)
def test_gpu_follows_the_cpus_losses(fit, task, method, settings):
    models = (fit(task, method, settings, device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(
        *(model.fitted.members[0].model.curves()["loss"] for model in models), rtol=0.02
    )


@pytest.fixture
def mock_gpu(monkeypatch):
    """A GPU of 1 GB that passes the check of the device, and can run nothing."""
    memory = SimpleNamespace(total_memory=10**9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: memory)
    monkeypatch.setattr("hyperbranch.tasks.estimator.check_device", lambda device: None)


def test_size_guard_reads_the_memory_of_the_device_that_trains(mock_gpu, fit, groups):
    with pytest.raises(hb.InputError, match=r"GB of memory, and cuda has 1.0.*cpu"):
        fit("links", "khgcn", {"dim": 8000}, device="cuda")
    problem = LinkProblem(hb.read_graph(groups / "edges.tsv"))
    assert (
        obstacle("links", "khgcn", problem, parse_settings("links", "khgcn", {"dim": 8000})) is None
    )


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"),
    ],
)
def test_running_out_of_gpu_memory_says_what_to_lower(
    mock_gpu, cli, inputs, tmp_path, monkeypatch, error
):
    monkeypatch.setattr(GnnLinks, "fit", Mock(side_effect=error))
    done = cli("fit", *inputs["links"], "--method=khgcn", "--device=cuda", "-o", tmp_path / "m.hb")
    assert done.status == 2
    assert "khgcn ran out of memory on cuda" in done.err
    assert "batch_size" in done.err


def test_other_gpu_errors_are_not_taken_for_a_lack_of_memory(mock_gpu, fit, monkeypatch):
    monkeypatch.setattr(GnnLinks, "fit", Mock(side_effect=RuntimeError("illegal memory access")))
    with pytest.raises(RuntimeError, match="illegal"):
        fit("links", "khgcn", device="cuda")
