"""The names of a layer's spaces and aggregations, which settings need without loading PyTorch."""

from typing import Literal, TypeAlias

SpaceName: TypeAlias = Literal["poincare", "lorentz", "euclidean"]
AggregationName: TypeAlias = Literal["curvatt", "curv", "attention", "degree", "mean"]

LEARNED_SCORES: dict[AggregationName, tuple[str, ...]] = {
    "curvatt": ("curvature", "attention"),
    "curv": ("curvature",),
    "attention": ("attention",),
    "degree": (),
    "mean": (),
}
"""The scores from which each aggregation learns its weights. Without any, the weights are fixed."""
