import numpy as np
import pandas as pd
import pytest
import torch

import hyperbranch as hb
from hyperbranch.models.registry import METHODS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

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


@pytest.mark.parametrize(("task", "method", "settings"), ON_TORCH + BATCHED)
def test_model_trained_on_the_gpu_opens_on_the_cpu(fit, tmp_path, task, method, settings):
    torch.cuda.reset_peak_memory_stats()
    model = fit(task, method, settings, device="cuda")
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    model.save(tmp_path / "model.hb")
    pd.testing.assert_frame_equal(hb.load(tmp_path / "model.hb").predict(), model.predict())


@pytest.mark.parametrize(
    ("task", "method", "settings"),
    [("links", "khgcn", {}), ("classes", "lgcn", {}), ("labels", "khime", {"dropout": 0})],
)
def test_gpu_follows_the_cpus_losses(fit, task, method, settings):
    models = (fit(task, method, settings, device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(
        *(model.fitted.members[0].model.curves()["loss"] for model in models), rtol=0.02
    )
