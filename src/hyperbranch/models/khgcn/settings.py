"""The settings of κHGCN and its rivals, and the record that keeps them with a network's weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import Field

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array, Stored
from hyperbranch.numerics.layers import LEARNED_SCORES, AggregationName, SpaceName
from hyperbranch.ricci.curvature import CurvatureMethod
from hyperbranch.training.settings import TrainingSettings


class GnnSettings(TrainingSettings):
    """The network and its training. defaults.py adapts the unset settings to the data.

    A saved network lacks any setting that was added since, so such a setting needs a migration or
    a default that changes nothing.
    """

    dim: int = Field(16, ge=1, le=10_000)
    layers: int = Field(1, ge=0, le=100)
    hops: int = Field(1, ge=0, le=1000)
    space: SpaceName = "poincare"
    c: float = Field(1.0, ge=1e-8, le=1e4)
    trainable_c: bool = True
    aggregation: AggregationName = "curvatt"
    heads: int = Field(1, ge=1, le=1000)
    centroid: bool = False
    skip: Literal["none", "add", "linear"] = "none"
    self_loops: bool = True
    weighted: bool = True
    """Whether an aggregation that reads no curvature weighs a neighbour by its edge's strength."""
    residual: bool = False
    normalisation: Literal["none", "batch", "layer"] = "none"
    bias_position: Literal["before", "after"] = "before"
    activation: Literal["relu", "elu", "none"] = "relu"
    curvature: CurvatureMethod = "ollivier"
    alpha: float = Field(0.5, ge=0, lt=1)
    scaling: Literal["sum", "length", "standard", "none"] = "standard"
    free_vectors: bool = False
    dropout: float = Field(0.0, ge=0, lt=1)
    edge_dropout: float = Field(0.0, ge=0, lt=1)
    radius: float = Field(2.0, gt=0)
    temperature: float = Field(1.0, gt=0)
    batch_size: int = Field(0, ge=0)
    neighbours: int = Field(10, ge=1, le=100_000)
    schedule: Literal["constant", "cosine"] = "constant"

    @property
    def reads_curvature(self) -> bool:
        return self.layers > 0 and "curvature" in LEARNED_SCORES[self.aggregation]

    @property
    def layer_width(self) -> int:
        """A linear skip has weights of its own, which share one product with the layer's."""
        return self.dim * (2 if self.skip == "linear" and self.layers else 1)

    def reads_features(self, graph: Graph) -> bool:
        return graph.features is not None and self.layers > 0

    def has_free_vectors(self, graph: Graph) -> bool:
        return self.free_vectors or not self.reads_features(graph)

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class GnnLinkSettings(GnnSettings):
    loss: Literal["softmax", "fermi-dirac"] = "softmax"
    negatives: int = Field(256, ge=1, le=10_000)
    free_rate: float = Field(0.4, gt=0)
    """Under the softmax, the learning rate of the free vectors, as a distance."""
    free_penalty: float = Field(0.5, ge=0)
    """Under the softmax, a free vector at r from the origin costs this times r²/2."""
    edge_masking: float = Field(0.0, ge=0, lt=1)

    search: ClassVar[Mapping[str, Sequence[Any]]] = {
        "learning_rate": (0.01, 0.02, 0.03),
        "free_penalty": (0.1, 0.5, 2.0),
        "dropout": (0.0, 0.2, 0.5, 0.7),
        "edge_dropout": (0.0, 0.3),
        "hops": (1, 2),
        "weight_decay": (0.0, 1e-4, 1e-3),
        "skip": ("none", "add", "linear"),
        "free_vectors": (False, True),
        "edge_masking": (0.0, 0.3),
    }


class GnnClassSettings(GnnSettings):
    homophily: float = Field(0.0, ge=0)
    homophily_threshold: float = -0.5
    decoder_layers: int = Field(1, ge=1, le=100)
    pretrain: int = Field(0, ge=0)
    class_masking: float = Field(0.0, ge=0, lt=1)
    stop_on: Literal["accuracy", "auroc"] = "accuracy"

    search: ClassVar[Mapping[str, Sequence[Any]]] = {
        "learning_rate": (0.01, 0.02),
        "dropout": (0.0, 0.2, 0.5, 0.7),
        "edge_dropout": (0.0, 0.3),
        "hops": (1, 2),
        "weight_decay": (0.0, 5e-4, 2e-3, 5e-3),
        "homophily": (0.0, 0.3, 1.0, 3.0),
    }


@dataclass(frozen=True, eq=False)
class SavedNetwork(Stored, stored_as="GnnNetwork"):
    """What it takes to run a trained network again, on a graph with appended nodes."""

    settings: dict[str, Any]
    weights: dict[str, Array]
    curvature_resolution: int
