"""The settings that suit a problem, for those that the user left unset."""

from typing import Any

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem, LinkProblem
from hyperbranch.models.features import is_sparse
from hyperbranch.models.khgcn.settings import GnnClassSettings, GnnLinkSettings, GnnSettings

LARGE = 75_000
"""Above this many edges, mini-batches reach a good model sooner than full batches do."""


def for_classes(problem: ClassProblem, settings: GnnClassSettings) -> GnnClassSettings:
    graph = problem.graph
    recipe: dict[str, Any] = {"layers": 2, "skip": "linear", "dim": 32, "homophily": 0.0}
    if graph.features is None or is_sparse(graph.features):
        recipe = {
            "hops": 2,
            "scaling": "length",
            "dropout": 0.7,
            "weight_decay": 5e-3,
            "homophily": 3,
        }
    return settings.over(recipe | _pace(graph, len(problem.train), settings))


def for_links(problem: LinkProblem, settings: GnnLinkSettings) -> GnnLinkSettings:
    graph = problem.graph
    recipe: dict[str, Any] = {"hops": 2, "skip": "add"}
    if graph.features is None:
        recipe |= {"weight_decay": 1e-3, "edge_dropout": 0.3}
    elif is_sparse(graph.features) and graph.n_edges > 20 * graph.features.shape[1]:
        recipe = {"scaling": "length", "dropout": 0.2}  # edges enough to pin down each weight
    elif is_sparse(graph.features):
        recipe |= {"scaling": "length", "dropout": 0.7, "edge_dropout": 0.3}
    return settings.over(recipe | _pace(graph, graph.n_edges, settings))


def _pace(graph: Graph, examples: int, settings: GnnSettings) -> dict[str, Any]:
    chosen = max(8192, -(-examples // 32)) if graph.n_edges > LARGE else 0
    size = settings.over({"batch_size": chosen}).batch_size
    steps = -(-examples // size) if size else 1
    return {"batch_size": size, "epochs": max(500 // steps, 10), "patience": max(100 // steps, 3)}
