"""Points in hyperbolic or flat space, as every method hands them to `export` and `report`."""

from dataclasses import dataclass

import numpy as np

from hyperbranch.data.stored import Array, Stored


@dataclass(frozen=True, eq=False)
class Embedding(Stored, stored_as="Embedding"):
    """Tangent vectors at the origin of the Poincaré ball of curvature −c.

    A vector v stands for the point exp₀(v), which lies 2‖v‖ from the origin: a tangent vector of
    the hyperboloid is halved to get here. Tangent vectors stay precise near the rim, where points
    do not. With c = 0 the space is flat, and the vectors are the points.
    """

    c: float
    nodes: Array | None = None
    """(nodes, dim), for methods with one vector a node."""
    labels: Array | None = None
    """(labels, dim)."""
    branches: Array | None = None
    """(branches, dim) the active branches of all nodes."""
    owners: Array | None = None
    """(branches,) the node of each branch, rising."""
    roots: Array | None = None
    """(nodes, dim)."""

    @property
    def branch_numbers(self) -> Array:
        """(branches,) each one's place among its node's, from 0."""
        assert self.owners is not None
        return np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)
