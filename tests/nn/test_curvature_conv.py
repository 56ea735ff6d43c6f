import networkx as nx
import pytest
import torch
from torch_geometric.nn import GCNConv
from torch_geometric.utils import from_networkx

import hyperbranch as hb
from hyperbranch.geometry import Poincare
from hyperbranch.nn import AddCurvature, CurvatureConv


def prepared(graph):
    torch.manual_seed(0)
    data = AddCurvature()(from_networkx(nx.Graph(graph.edges)))
    return data.edge_index, data.edge_curvature


def test_each_column_gets_its_edges_curvature():
    edges, curvature = prepared(nx.barbell_graph(3, 0))
    values = dict(zip(map(tuple, edges.T.tolist()), curvature.tolist(), strict=True))
    assert [values[2, 3], values[3, 2], values[0, 1]] == pytest.approx([-1 / 3, -1 / 3, 3 / 4])


def test_flat_degree_layer_is_pytorch_geometrics_gcn():
    given, x = prepared(nx.karate_club_graph()), torch.randn(34, 6)
    ours, theirs = CurvatureConv(6, 4, aggregation="degree", space="euclidean"), GCNConv(6, 4)
    theirs.lin.weight.data, ours.convolution.bias.data = ours.linear.weight.data.T, torch.zeros(4)
    torch.testing.assert_close(ours(x, *given), theirs(x, given[0]))
    torch.testing.assert_close(ours(x.to_sparse(), *given), theirs(x, given[0]))


@pytest.mark.parametrize("space", ["poincare", "lorentz"])
def test_every_part_gets_a_finite_gradient_despite_a_zero_row(space):
    given, x = prepared(nx.karate_club_graph()), torch.randn(34, 6)
    x[0] = 0
    layer = CurvatureConv(6, 4, space=space)
    layer(x, *given).square().sum().backward()
    for name, parameter in layer.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any(), name


def test_curvature_of_other_edges_is_refused():
    edges, curvature = prepared(nx.path_graph(4))
    with pytest.raises(hb.InputError, match="AddCurvature"):
        CurvatureConv(2, 2)(torch.ones(4, 2), edges[:, 1:], curvature)


def test_edge_that_weighs_more_than_the_others_draws_its_ends_closer():
    """The paper's first theorem, on two stars that are joined at their hubs."""
    edges, _ = prepared(
        nx.Graph([(0, 1), *((hub, 2 + 3 * hub + at) for hub in (0, 1) for at in range(3))])
    )
    layer, ball = CurvatureConv(2, 2, aggregation="curv", trainable_c=False), Poincare()
    layer.linear.weight.data, layer.convolution.bias.data = torch.eye(2), torch.zeros(2)
    for parameter in layer.convolution.heads.parameters():
        parameter.data = parameter.data.abs()  # the weight then rises with curvature
    side = torch.tensor([1, -1, 1, 1, 1, -1, -1, -1])
    x, joint = torch.stack([0.5 * side, 0.1 * torch.randn(8)], 1), (edges < 2).all(0).float()
    lighter, even, heavier = (
        ball.distance(*ball.exp0(layer(x, edges, k * joint)[:2])) for k in (-0.2, 0, 0.2)
    )
    assert heavier < even < lighter


def test_influence_decays_exponentially_with_the_hops():
    """The paper's second theorem. On a path, each hop passes on about a third."""
    given, layer = prepared(nx.path_graph(12)), CurvatureConv(2, 2, aggregation="curv")
    layer.linear.weight.data = torch.eye(2)
    x = z = (0.1 * torch.randn(12, 2)).requires_grad_()
    for hops in range(1, 7):
        z = layer(z, *given)
        influence = torch.autograd.grad(z[2, 0], x, retain_graph=True)[0].norm(dim=1)
        assert 0.3**hops < influence[2 + hops] < 0.4**hops
        assert influence[3 + hops] == 0
