import geoopt
import pytest
import torch
from torch.testing import assert_close

from hyperbranch.geometry import Lorentz, Poincare
from hyperbranch.geometry.tangent import (
    lorentz_centroid,
    mobius_add_bias,
    to_hyperboloid,
    to_unit_ball,
)
from tests.geometry.oracle import tangent_distance

both_spaces = pytest.mark.parametrize(
    ("space", "scale"), [(Poincare(2.25), 3.0), (Lorentz(2.25), 1.5)], ids=repr
)


def vectors(seed):
    return 0.4 * torch.randn(40, 4, dtype=torch.float64, generator=torch.manual_seed(seed))


def the_long_way(space, u, b):
    h, origin = space.exp0(u), space.exp0(torch.zeros_like(u))
    at_origin = space.log(origin, space.exp0(b))
    return space.log0(space.exp(h, space.transport(origin, h, at_origin)))


@both_spaces
def test_bias_is_transported_to_each_point(space, scale):
    u, b = vectors(0), vectors(1)[0]
    u[0] = 0
    assert_close(
        mobius_add_bias(u, b, u.new_tensor(scale)), the_long_way(space, u, b), atol=1e-5, rtol=0
    )


def test_bias_holds_in_float32_far_from_the_origin():
    u, b = torch.nn.functional.normalize(vectors(0)), vectors(1)[0]
    shift = the_long_way(Lorentz(), 9 * u, b) - 9 * u
    found = mobius_add_bias(200 * u.float(), b.float(), torch.tensor(1.0)) - 200 * u
    assert_close(found, shift, atol=2e-3, rtol=0)


def test_a_zero_row_and_a_zero_bias_get_the_gradients_of_a_sum():
    u, b = torch.zeros(1, 3, requires_grad=True), torch.zeros(3, requires_grad=True)
    mobius_add_bias(u, b, torch.tensor(2.0)).sum().backward()
    assert_close(u.grad[0], torch.ones(3))
    assert_close(b.grad, torch.ones(3))


@both_spaces
def test_ball_points_give_the_distance(space, scale):
    u, v = vectors(0), vectors(1)
    (x, a), (y, b) = to_unit_ball(u, u.new_tensor(scale)), to_unit_ball(v, u.new_tensor(scale))
    found = 2 / 1.5 * ((x - y).norm(dim=1) * a * b).asinh()
    assert_close(found, space.distance(space.exp0(u), space.exp0(v)))


@both_spaces
def test_the_centroid_of_two_points_is_their_midpoint(space, scale):
    u, v, scale = vectors(0), vectors(1), torch.tensor(scale, dtype=torch.float64)
    x, y = space.exp0(u), space.exp0(v)
    found = lorentz_centroid(to_hyperboloid(u, scale) + to_hyperboloid(v, scale), scale)
    assert_close(found, space.log0(space.exp(x, space.log(x, y) / 2)))


@pytest.mark.parametrize("c", [0.3, 1.0, 4.0])
def test_tangent_distance_is_geoopts_distance_between_the_points(c):
    u, v, ball = vectors(0), vectors(1), geoopt.PoincareBall(torch.tensor(c, dtype=torch.float64))
    u[0] = 0
    expected = ball.dist(ball.expmap0(u), ball.expmap0(v))
    assert_close(tangent_distance(u, v, c), expected)


def test_tangent_distance_is_precise_where_points_round_to_the_boundary():
    u = torch.tensor([[40.0, 0], [40, 0], [40, 0]], dtype=torch.float64)
    v = torch.tensor([[-40.0, 0], [40.001, 0], [40, 0]], dtype=torch.float64)
    assert tangent_distance(u, v, 1.0).tolist() == pytest.approx([160, 0.002, 0])
    assert tangent_distance(u, v, 0.0).tolist() == pytest.approx([80, 0.001, 0])
