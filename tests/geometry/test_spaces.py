import geoopt
import pytest
import torch
from torch.testing import assert_close

from hyperbranch import InputError
from hyperbranch.geometry import Euclidean, Lorentz, Poincare
from hyperbranch.geometry.lorentz import minkowski

SPACES = [Euclidean(), *(kind(c) for kind in (Poincare, Lorentz) for c in (0.3, 1.0, 4.0))]
every_space = pytest.mark.parametrize("space", SPACES, ids=repr)


def vectors(seed):
    return 0.3 * torch.randn(50, 5, dtype=torch.float64, generator=torch.manual_seed(seed))


def points(space, count):
    return [space.exp0(vectors(seed)) for seed in range(count)]


def oracle(space):
    if isinstance(space, Euclidean):
        return geoopt.Euclidean(ndim=1)
    c = torch.tensor(space.c, dtype=torch.float64)
    return geoopt.PoincareBall(c) if isinstance(space, Poincare) else geoopt.Lorentz(1 / c)


def double(*coordinates):
    return torch.tensor(coordinates, dtype=torch.float64)


@every_space
def test_log_undoes_exp(space):
    x, y = points(space, 2)
    assert_close(space.log0(x), vectors(0))
    assert_close(space.exp(x, space.log(x, y)), y)


@every_space
def test_distance_is_a_metric(space):
    x, y, z = points(space, 3)
    assert_close(space.distance(x, y), space.distance(y, x))
    assert (space.distance(x, x) == 0).all()
    assert (space.distance(x, z) <= space.distance(x, y) + space.distance(y, z)).all()


@every_space
def test_half_a_tangent_vector_goes_half_way(space):
    x, y = points(space, 2)
    middle = space.exp(x, space.log(x, y) / 2)
    assert_close(space.distance(x, middle), space.distance(x, y) / 2)
    assert_close(space.distance(middle, y), space.distance(x, y) / 2)


@every_space
def test_transport_keeps_lengths_and_follows_the_geodesic(space):
    x, y, z = points(space, 3)
    carried = space.transport(x, y, space.log(x, z))
    assert_close(space.distance(y, space.exp(y, carried)), space.distance(x, z))
    assert_close(space.transport(x, y, space.log(x, y)), -space.log(y, x))


@every_space
def test_agrees_with_geoopt(space):
    x, y, z = points(space, 3)
    theirs, v = oracle(space), space.log(x, z)
    assert_close(space.distance(x, y), theirs.dist(x, y))
    assert_close(v, theirs.logmap(x, z))
    assert_close(space.exp(x, v / 3), theirs.expmap(x, v / 3))
    assert_close(space.transport(x, y, v), theirs.transp(x, y, v))


@every_space
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("size", [0.0, 0.3])
def test_coincident_points_have_finite_gradients(space, dtype, size):
    v = torch.full((2, 3), size, dtype=dtype, requires_grad=True)
    x = space.exp0(v)
    still = space.log(x, x)
    results = [
        space.distance(x, x),
        space.log0(x),
        space.exp(x, still),
        space.transport(x, x, still),
    ]
    total = sum(result.sum() for result in results)
    total.backward()
    assert total.isfinite() and v.grad.isfinite().all()


@every_space
def test_the_origin_passes_gradients_unchanged(space):
    v = torch.zeros(3, requires_grad=True)
    space.log0(space.exp0(v)).sum().backward()
    assert_close(v.grad, torch.ones(3))


def test_the_ball_and_the_hyperboloid_are_one_space():
    ball, sheet, u, v = Poincare(2.0), Lorentz(2.0), vectors(0), vectors(1)
    x, y = sheet.exp0(2 * u), sheet.exp0(2 * v)
    assert_close(minkowski(x, x), torch.full((50, 1), -0.5, dtype=torch.float64))
    assert_close(ball.distance(ball.exp0(u), ball.exp0(v)), sheet.distance(x, y))


def test_distances_hold_near_the_rim():
    found = Poincare().distance(double(0.999999, 0), double((0, 0), (0.5, 0), (-0.5, 0)))
    assert found.tolist() == pytest.approx([14.508657, 13.410045, 15.607270], abs=1e-6)


@pytest.mark.parametrize(("space", "length"), [(Poincare(), 5.0), (Lorentz(), 10.0)], ids=repr)
def test_float32_is_not_clamped_early(space, length):
    x, y, origin = space.exp0(torch.tensor([[length, 0], [-length, 0], [0, 0]]))
    assert space.distance(x, y).item() == pytest.approx(20, abs=0.01)
    assert space.distance(x, origin).item() == pytest.approx(10, abs=0.01)


def test_a_huge_vector_stays_inside_the_ball():
    x = Poincare().exp0(torch.tensor([300.0, -400.0]))
    assert x.norm() < 1 and Poincare().distance(x, -x).isfinite()


@pytest.mark.parametrize(("c", "expected"), [(1, 0.847298), (4, 1.098612), (1e-8, 0.8)])
def test_distance_follows_c(c, expected):
    found = Poincare(c).distance(torch.zeros(2), torch.tensor([0.4, 0]))
    assert found.item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [Poincare, Lorentz])
@pytest.mark.parametrize("c", [0, -1.0, float("nan"), torch.tensor(-2.0)])
def test_c_must_be_positive(kind, c):
    with pytest.raises(InputError, match="c must be positive"):
        kind(c)


@pytest.mark.parametrize("kind", [Poincare, Lorentz])
def test_gradients_reach_c(kind):
    def distance(c):
        return kind(c).distance(kind(c).exp0(vectors(0)), kind(c).exp0(vectors(1)))

    assert torch.autograd.gradcheck(distance, double(0.7).requires_grad_())
