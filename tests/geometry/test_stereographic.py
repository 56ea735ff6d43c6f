import pytest
import torch
from geoopt.manifolds.stereographic import math as oracle

from hyperbranch.geometry.stereographic import Stereographic

generator = torch.Generator().manual_seed(0)
X, Y, V = 0.15 * torch.randn(3, 6, 4, dtype=torch.float64, generator=generator)
WEIGHTS = torch.rand(6, dtype=torch.float64, generator=generator)

FORMULAS = {
    "exp0": (lambda s: s.exp0(V), lambda k: oracle.expmap0(V, k=k)),
    "log0": (lambda s: s.log0(X), lambda k: oracle.logmap0(X, k=k)),
    "add": (lambda s: s.add(X, Y), lambda k: oracle.mobius_add(X, Y, k=k)),
    "distance": (lambda s: s.distance(X, Y), lambda k: oracle.dist(X, Y, k=k)),
    "matrix": (lambda s: s.distance_matrix(X, Y), lambda k: oracle.dist(X[:, None], Y, k=k)),
    "hyperplane": (
        lambda s: s.hyperplane_distance(X, Y, V),
        lambda k: oracle.dist2plane(X, Y, V, k=k, signed=True),
    ),
    "midpoint": (
        lambda s: s.exp0(s.log0_midpoint(X, WEIGHTS.matmul)),
        lambda k: oracle.weighted_midpoint(X, k=k, weights=WEIGHTS),
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("kappa", [-2.0, -1e-4, 0.0, 1e-4, 2.0])
def test_formula_is_geoopts(name, kappa):
    (ours, theirs), kappa = FORMULAS[name], torch.tensor(kappa, dtype=torch.float64)
    torch.testing.assert_close(ours(Stereographic(kappa)), theirs(kappa), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("kappa", [-1.0, 0.0, 1.0])
def test_gradient_by_the_curvature_passes_through_zero(name, kappa):
    kappa = torch.tensor(kappa, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda k: FORMULAS[name][0](Stereographic(k)), kappa)
