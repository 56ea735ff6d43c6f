import pytest
import torch
from torch.testing import assert_close

from hyperbranch.geometry import Lorentz, Poincare
from hyperbranch.geometry.tangent import centroid, to_ball, to_hyperboloid, translate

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
def test_translate_is_the_transported_bias(space, scale):
    u, b = vectors(0), vectors(1)[0]
    u[0] = 0
    assert_close(translate(u, b, u.new_tensor(scale)), the_long_way(space, u, b), atol=1e-5, rtol=0)


def test_translate_holds_in_float32_far_from_the_origin():
    u, b = torch.nn.functional.normalize(vectors(0)), vectors(1)[0]
    shift = the_long_way(Lorentz(), 9 * u, b) - 9 * u
    found = translate(200 * u.float(), b.float(), torch.tensor(1.0)) - 200 * u
    assert_close(found, shift, atol=2e-3, rtol=0)


def test_a_zero_row_and_a_zero_bias_get_the_gradients_of_a_sum():
    u, b = torch.zeros(1, 3, requires_grad=True), torch.zeros(3, requires_grad=True)
    translate(u, b, torch.tensor(2.0)).sum().backward()
    assert_close(u.grad[0], torch.ones(3))
    assert_close(b.grad, torch.ones(3))


@both_spaces
def test_ball_points_give_the_distance(space, scale):
    u, v = vectors(0), vectors(1)
    (x, a), (y, b) = to_ball(u, u.new_tensor(scale)), to_ball(v, u.new_tensor(scale))
    found = 2 / 1.5 * ((x - y).norm(dim=1) * a * b).asinh()
    assert_close(found, space.distance(space.exp0(u), space.exp0(v)))


@both_spaces
def test_the_centroid_of_two_points_is_their_midpoint(space, scale):
    u, v, scale = vectors(0), vectors(1), torch.tensor(scale, dtype=torch.float64)
    x, y = space.exp0(u), space.exp0(v)
    found = centroid(to_hyperboloid(u, scale) + to_hyperboloid(v, scale), scale)
    assert_close(found, space.log0(space.exp(x, space.log(x, y) / 2)))
