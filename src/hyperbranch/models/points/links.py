"""Links scored by the closeness of one point a node."""

from dataclasses import dataclass
from functools import cached_property

from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LinkModel
from hyperbranch.models.points.closeness import Points
from hyperbranch.models.points.epochs import Curves


@dataclass(frozen=True, eq=False)
class PointLinks(LinkModel):
    tangents: Array
    """(nodes, dim) at the origin of the ball."""
    flat: bool
    history: Curves

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        return self._points.closeness(pairs)

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        return self._points[nodes].closeness_to(self._points)

    def curves(self) -> Curves:
        return self.history

    @cached_property
    def _points(self) -> Points:
        return Points.from_tangents(self.tangents, flat=self.flat)
