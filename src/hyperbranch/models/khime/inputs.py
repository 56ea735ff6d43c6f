"""What khime computes once from a problem's networks and other sources, and keeps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.sources import Source
from hyperbranch.data.stored import Array, Stored
from hyperbranch.models.features import condensed, leading_components
from hyperbranch.models.khime.settings import KhimeConstants, KhimeSettings
from hyperbranch.models.labels.vote import vote_sharpness
from hyperbranch.models.sources import further_networks, label_sources
from hyperbranch.numerics.operators import neighbour_strengths
from hyperbranch.numerics.spectral import spectral_coordinates
from hyperbranch.ricci.curvature import cached_curvature
from hyperbranch.training.run import Run


@dataclass(frozen=True, eq=False)
class FurtherNetwork(Stored, stored_as="KhimeFurtherNetwork"):
    """How the neighbours in a further network vote."""

    name: str
    sharpness: float
    curvature: Array

    @classmethod
    def of(cls, name: str, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        graph = further_networks(problem.graph)[name]
        sharpness = vote_sharpness(neighbour_strengths(graph), problem.direct)
        return cls(name, sharpness, curvature_if(bool(settings.curvature_weight), graph, run))


def useful_sources(problem: LabelProblem) -> list[Source]:
    """The further sources that khime reads. Those that were given no weight are left out."""
    return [
        source
        for source in label_sources(problem)
        if source.name not in ("network", "features")
        and (problem.weighing is None or source.name in problem.weighing.useful)
    ]


def curvature_if(is_wanted: bool, graph: Graph, run: Run) -> Array:
    if not is_wanted:
        return np.zeros(graph.n_edges, np.float32)
    return cached_curvature(graph.with_strengths(), jobs=run.jobs).astype(np.float32)


def node_coordinates(
    graph: Graph, sources: list[Source], settings: KhimeSettings, run: Run
) -> list[Array]:
    """Float16 rows of about unit length: of the network, of any features, and of each source."""
    width, seed = min(settings.coordinates, graph.n_nodes), run.seed
    blocks = [_signed(spectral_coordinates(graph, width, seed, settings.sharpness))]
    if graph.features is not None:
        features = condensed(graph.features, width, seed)
        blocks.append(features / max(np.linalg.norm(features, axis=1).mean(), 1e-12))
    blocks += [
        _signed(spectral_coordinates(further_networks(graph)[source.name], width, seed))
        if source.kind == "network"
        else leading_components(source.rows, width, seed)
        for source in sources
    ]
    return [block.astype(np.float16) for block in blocks]


def vote_weights(
    graph: Graph,
    sharpness: float | None,
    curvature: Array,
    settings: KhimeSettings,
    constants: KhimeConstants,
) -> csr_array:
    """(nodes, nodes) strength^sharpness · exp(curvature_weight · κ)."""
    exponents = settings.curvature_weight * curvature.clip(*constants.curvature_range)
    weights = graph.matrix(np.exp(exponents, dtype=np.float32))
    weights.data *= neighbour_strengths(graph, sharpness).data
    return weights


def _signed(coordinates: Array) -> Array:
    """Fix each eigenvector's sign, which otherwise depends on the processor that resumes a fit."""
    return np.where((coordinates**3).sum(axis=0) < 0, -coordinates, coordinates)
