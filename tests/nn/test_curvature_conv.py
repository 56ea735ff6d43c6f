import copy
from functools import partial

import geoopt
import networkx as nx
import pytest
import torch
from torch import nn
from torch.nn.functional import leaky_relu
from torch_geometric.nn import GCNConv
from torch_geometric.utils import from_networkx

import hyperbranch as hb
from hyperbranch.geometry import Poincare
from hyperbranch.nn import AddCurvature, CurvatureConv
from hyperbranch.nn.sampler import Sampler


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
    ours = CurvatureConv(6, 4, aggregation="degree", space="euclidean", bias_position="after")
    theirs = GCNConv(6, 4)
    theirs.lin.weight.data = ours.linear.weight.data.T
    theirs.bias.data = ours.convolution.bias.data = torch.randn(4)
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


@pytest.fixture
def karate():
    """Features, edge_index and curvature."""
    edges, curvature = prepared(nx.karate_club_graph())
    return torch.randn(34, 6), edges, curvature


def trained(in_channels=6, **options):
    """A layer whose bias, c and mixture have left their starting values."""
    layer = CurvatureConv(in_channels, 4, **options)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.3)
    return layer


def papers_formula(layer, x, edges, curvature):
    """The layer with dense matrices and geoopt, from the weights under their saved names."""
    w = dict(layer.named_parameters())
    ball = geoopt.PoincareBall(torch.tensor(layer.c, dtype=torch.float64))
    point = ball.mobius_matvec(w["linear.weight"].T, ball.expmap0(x))
    h = ball.logmap0(ball.expmap(point, ball.transp0(point, w["convolution.bias"])))
    head, n = "convolution.heads.0", len(x)
    kappa = x.new_zeros(n, n).index_put((edges[1], edges[0]), curvature)
    adjacent = torch.eye(n, dtype=torch.bool).index_put((edges[1], edges[0]), torch.tensor(True))
    mlp = f"{head}.scores.curvature.mlp"
    hidden = leaky_relu(kappa[..., None] * w[f"{mlp}.0.weight"].T + w[f"{mlp}.0.bias"], 0.2)
    curv = (hidden @ w[f"{mlp}.2.weight"][0]).where(adjacent, -torch.inf).softmax(1)
    joined = torch.cat([h[:, None].expand(n, n, -1), h[None].expand(n, n, -1)], -1)
    scores = leaky_relu(joined @ w[f"{head}.scores.attention.weight"].flatten(), 0.2)
    attention = scores.where(adjacent, -torch.inf).softmax(1)
    w_kappa, w_alpha = w[f"{head}.blend"].exp()
    return (w_kappa * curv + w_alpha * attention) / (w_kappa + w_alpha) @ h


@pytest.mark.slow
def test_curvatt_and_its_first_two_derivatives_follow_the_papers_formula(karate):
    x, edges, curvature = karate
    x, curvature = (0.3 * x).double().requires_grad_(), curvature.double().requires_grad_()
    layer, results = trained().double(), []
    for function in layer, partial(papers_formula, layer):
        out = function(x, edges, curvature)
        first = torch.autograd.grad(out.sin().sum(), [x, curvature], create_graph=True)
        second = torch.autograd.grad(first[0].square().sum(), [x, layer.linear.weight])
        results.append([out, *first, *second])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
@pytest.mark.filterwarnings("ignore:Sparse CS")
def test_sparse_input_gets_the_gradient_of_a_dense_one(karate, layout):
    x, layer = karate[0].relu().requires_grad_(), trained()
    dense, sparse = (
        torch.autograd.grad(layer(given, *karate[1:]).sin().sum(), x)[0]
        for given in (x, x.to_sparse(layout=layout))
    )
    torch.testing.assert_close(sparse, dense * (x > 0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
def test_training_step_in_half_precision_follows_float32(karate, dtype, autocast, sparse):
    x, full = 3 * karate[0], trained()
    x[0] = 0
    half = copy.deepcopy(full) if autocast else copy.deepcopy(full).to(dtype)
    given = x.to(half.linear.weight.dtype)
    with torch.autocast("cpu", dtype, enabled=autocast):
        found = half(given.to_sparse() if sparse else given, *karate[1:])
    expected = full(x, *karate[1:])
    assert autocast or found.dtype == dtype
    torch.testing.assert_close(found.float(), expected, atol=0.1, rtol=0.05)
    (found.float().square().mean() + expected.square().mean()).backward()
    for ours, exact in zip(half.parameters(), full.parameters(), strict=True):
        torch.testing.assert_close(ours.grad.float(), exact.grad, atol=0.05, rtol=0.1)


def test_asinh_transform_gives_the_layer_that_khgcn_trains(karate):
    x, edges, curvature = karate
    graph = hb.Graph.from_edges(edges.T.tolist())
    values = dict(zip(map(tuple, edges.T.tolist()), 5 * curvature.numpy(), strict=True))
    sampler = Sampler(graph, [values[u, v] for u, v in graph.ids[graph.edges]], "cpu")
    layer, order = trained(curvature_transform="asinh"), graph.ids.astype(int)
    h = layer.convolution.add_bias(layer.linear(x[order]))
    expected = layer.convolution(h, sampler.whole.neighbours)
    torch.testing.assert_close(layer(x, edges, 5 * curvature)[order], expected)


@pytest.mark.parametrize("sparse", [False, True])
def test_lazy_layer_takes_its_size_from_the_first_input_or_from_weights(karate, sparse):
    layer, loaded = CurvatureConv(-1, 4), CurvatureConv(-1, 4)
    layer.reset_parameters()
    assert repr(layer) == "CurvatureConv(-1, 4)"
    out = layer(karate[0].to_sparse() if sparse else karate[0], *karate[1:])
    loaded.load_state_dict(layer.state_dict())
    assert layer.in_channels == loaded.in_channels == 6
    torch.testing.assert_close(loaded(*karate), out)
    with pytest.raises(hb.InputError, match=r"\(nodes, 6\)"):
        layer(karate[0][:, :5], *karate[1:])


def test_what_is_not_supported_is_named(karate):
    x, edges, curvature = karate
    adjacency = torch.zeros(34, 34).index_put(tuple(edges), curvature).to_sparse()
    for arguments, message in [
        (((x, x), edges, curvature), "bipartite"),
        ((x, adjacency, curvature), "Sparse adjacency"),
        ((x.long(), edges, curvature), "floating-point"),
        ((x, edges, None), "AddCurvature"),
    ]:
        with pytest.raises(hb.InputError, match=message):
            CurvatureConv(6, 4)(*arguments)
    with pytest.raises(hb.InputError, match="bipartite"):
        CurvatureConv((6, 6), 4)
