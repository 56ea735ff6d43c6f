import numpy as np
import pytest

import hyperbranch as hb
from hyperbranch.io.inputs import read_labelling
from hyperbranch.models.labels.ease import Ease, EaseSettings
from hyperbranch.training.run import Run


@pytest.mark.parametrize("ridge", [3, 30], ids=["double precision", "single precision"])
@pytest.mark.parametrize("closure", [False, True])
@pytest.mark.parametrize("nodes", [8, 60], ids=["more labels", "more nodes"])
def test_ease_is_stecks_closed_form(nodes, closure, ridge):
    rng = np.random.default_rng(0)
    taxonomy = [(f"l{i}", f"p{i % 4}") for i in range(16)] + [(f"p{i}", "root") for i in range(4)]
    annotations = [(n, f"l{i}") for n in range(nodes) for i in rng.permutation(16)[:5]]
    graph = hb.read_graph([(n, n + 1) for n in range(nodes - 1)])
    problem = read_labelling(graph, taxonomy, annotations)
    model = Ease.fit(problem, EaseSettings(ridge=ridge, closure=closure), Run())
    assert model.single_precision == (ridge == 30)

    x = (problem.closure if closure else problem.direct)[:, model.regressed].toarray()
    inverse = np.linalg.inv(x.T @ x + ridge * np.eye(x.shape[1]))
    expected = x @ (np.eye(x.shape[1]) - inverse / np.diag(inverse))
    head = model.heads(problem, np.arange(nodes))[closure]
    found = head[:, np.searchsorted(model.labels, model.regressed)]
    np.testing.assert_allclose(found, expected, atol=3e-4)
