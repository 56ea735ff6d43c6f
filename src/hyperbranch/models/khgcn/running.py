"""Running κHGCN's network: to train it, and again for the nodes that come after the fit."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from hyperbranch.data.embedding import Embedding
from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem, LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError, option
from hyperbranch.geometry.tangent import MAX_RADIUS
from hyperbranch.models.khgcn.learners import ClassLearner, LinkLearner, RankingLearner
from hyperbranch.models.khgcn.network import Encoder
from hyperbranch.models.khgcn.settings import (
    GnnClassSettings,
    GnnLinkSettings,
    GnnSettings,
    SavedNetwork,
)
from hyperbranch.nn.sampler import CURVATURE_RESOLUTION, Sampler
from hyperbranch.numerics.operators import neighbour_strengths
from hyperbranch.ricci.curvature import cached_curvature, edge_curvature
from hyperbranch.training.loop import load_weights, seeded, train, weights_of
from hyperbranch.training.run import Run

_MAX_WEIGHTED_EDGES = 2_000_000


def fit_classes(problem: ClassProblem, settings: GnnClassSettings, run: Run) -> dict[str, Any]:
    """The fields of `GnnClasses`."""
    graph = problem.graph
    curvature = _curvature(graph, settings, run, needed=settings.homophily > 0)
    with seeded(run):
        sampler = _sampler(graph, curvature, settings, run.device)
        encoder = Encoder(sampler, settings, input_classes=_input_classes(problem, settings))
        learner = ClassLearner(encoder, problem, curvature, settings)
    if settings.pretrain and graph.n_edges:
        pretraining = settings.model_copy(update={"epochs": settings.pretrain})
        train(LinkLearner(encoder, graph, None), pretraining, run.part("links"))
    history = train(learner, settings, run)
    with torch.no_grad():
        z = learner.embed()
        return {
            "points": _points(encoder, z),
            "history": history,
            "weights": _edge_weights(encoder, learner.input_classes()),
            "class_probabilities": learner.decoder(z).softmax(1).cpu().numpy(),
            "network": None if encoder.free else _save(encoder, learner.network()),
        }


def fit_links(problem: LinkProblem, settings: GnnLinkSettings, run: Run) -> dict[str, Any]:
    """The fields of `GnnLinks`."""
    graph = problem.graph
    sampler = _sampler(graph, _curvature(graph, settings, run), settings, run.device)
    with seeded(run):
        encoder = Encoder(sampler, settings)
    if settings.loss == "softmax":
        learner: LinkLearner = RankingLearner(encoder, problem.links, problem.validation, settings)
    else:
        learner = LinkLearner(encoder, problem.links, problem.validation, settings.edge_masking)
    history = train(learner, settings, run)
    with torch.no_grad():
        return {
            "points": _points(encoder, encoder.all_nodes()),
            "history": history,
            "weights": _edge_weights(encoder),
            "loss": settings.loss,
            "radius": settings.radius,
            "temperature": settings.temperature,
            "max_radius": MAX_RADIUS,
            "network": _save(encoder, encoder) if settings.reads_features(graph) else None,
        }


@torch.no_grad()
def new_probabilities(network: SavedNetwork, problem: ClassProblem, known: int) -> Array:
    """(new nodes, classes) for the nodes after the first `known`."""
    graph, settings = problem.graph, GnnClassSettings(**network.settings)
    with seeded(Run()):
        encoder = Encoder(
            _grown_sampler(network, graph, settings, known),
            settings,
            input_classes=_input_classes(problem, settings),
            fitted_nodes=known,
        )
        learner = ClassLearner(encoder, problem, np.zeros(graph.n_edges), settings)
    load_weights(learner.eval().network(), network.weights)
    return learner.decoder(encoder.all_nodes(learner.input_classes())[known:]).softmax(1).numpy()


@torch.no_grad()
def new_points(network: SavedNetwork, graph: Graph, known: int) -> Array:
    """(new nodes, dim) for the nodes after the first `known`, as in an `Embedding`."""
    settings, weights = GnnLinkSettings(**network.settings), dict(network.weights)
    with seeded(Run()):
        sampler = _grown_sampler(network, graph, settings, known)
        encoder = Encoder(sampler, settings, fitted_nodes=known)
    if encoder.free:  # a new node's free vector is the mean of their prior, which is zero
        padding = (0, graph.n_nodes - known), (0, 0)
        weights["free.weight"] = np.pad(weights["free.weight"], padding)
    load_weights(encoder.eval(), weights)
    return encoder.space.as_ball_tangents(encoder.all_nodes()[known:]).numpy()


def _grown_sampler(
    network: SavedNetwork, graph: Graph, settings: GnnSettings, first_new: int
) -> Sampler:
    """A sampler of the grown graph. Curvature is computed only where it reaches a new node."""
    if graph.features is None:
        raise InputError(
            f"the model reads features. Give the new nodes' with {option('new_features')}"
        )
    curvature = np.zeros(graph.n_edges)
    if settings.reads_curvature:
        reached = np.arange(graph.n_nodes) >= first_new
        for _ in range(settings.layers * settings.hops - 1):
            reached |= graph.adjacency @ reached > 0
        edges = np.flatnonzero(reached[graph.edges].any(axis=1))
        found = edge_curvature(
            graph.with_strengths(), settings.curvature, settings.alpha, only=edges
        )
        curvature[edges] = found[edges]
    return _sampler(graph, curvature, settings, "cpu", network.curvature_resolution)


def _sampler(
    graph: Graph,
    curvature: Array,
    settings: GnnSettings,
    device: str,
    resolution: int = CURVATURE_RESOLUTION,
) -> Sampler:
    """Curvature already follows the edges' weights. Other aggregations get them as strengths."""
    weighted = settings.weighted and graph.weights is not None and not settings.reads_curvature
    return Sampler(
        graph,
        curvature,
        device,
        self_loops=settings.self_loops,
        resolution=resolution,
        strengths=neighbour_strengths(graph) if weighted else None,
    )


def _curvature(graph: Graph, settings: GnnSettings, run: Run, needed: bool = False) -> Array:
    """The curvature of each edge. A method that never reads it gets zeros, which cost nothing."""
    if needed or settings.reads_curvature:
        return cached_curvature(
            graph.with_strengths(), settings.curvature, settings.alpha, jobs=run.jobs
        )
    return np.zeros(graph.n_edges)


def _input_classes(problem: ClassProblem, settings: GnnClassSettings) -> int:
    return len(problem.names) if settings.class_masking else 0


def _save(encoder: Encoder, network: torch.nn.Module) -> SavedNetwork:
    return SavedNetwork(encoder.settings.as_dict(), weights_of(network), CURVATURE_RESOLUTION)


def _points(encoder: Encoder, z: torch.Tensor) -> Embedding:
    tangents = encoder.space.as_ball_tangents(z).detach().cpu().numpy()
    return Embedding(encoder.space.c(), nodes=tangents)


def _edge_weights(encoder: Encoder, classes: Array | None = None) -> dict[str, csr_array]:
    """Only the report shows these, and on a huge graph they would be most of the model file."""
    graph = encoder.sampler.graph
    if graph.n_edges > _MAX_WEIGHTED_EDGES:
        return {}
    pattern, shape = (graph.adjacency.indices, graph.adjacency.indptr), graph.adjacency.shape
    found = encoder.first_layer_weights(classes)
    return {name: csr_array((values, *pattern), shape) for name, values in found.items()}
