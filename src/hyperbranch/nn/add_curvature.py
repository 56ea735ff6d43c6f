"""A PyTorch Geometric transform that computes edge curvature."""

import copy
from typing import Any

import numpy as np
import torch

from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import pair_keys
from hyperbranch.nn.curvature_conv import check_edge_index
from hyperbranch.ricci.curvature import CurvatureMethod, edge_curvature


class AddCurvature:
    """Give a `Data` object `edge_curvature`: one value for each column of its `edge_index`.

    Apply it after a link split, never before. An edge's curvature depends on the edges around it,
    so values that were computed on the whole graph would give the held-out edges away.

    The graph is read as undirected and unweighted, and a self-loop gets 0. `method`, `alpha` and
    `jobs` are those of `hyperbranch.curvature`.
    """

    def __init__(
        self, method: CurvatureMethod = "ollivier", alpha: float = 0.5, *, jobs: int | None = None
    ) -> None:
        self.method, self.alpha, self.jobs = method, alpha, jobs

    def __call__(self, data: Any) -> Any:
        """A shallow copy with the curvature added. The parts of a link split each get their own."""
        if isinstance(data, tuple | list):
            return type(data)(map(self, data))
        n = data.num_nodes
        check_edge_index(n, data.edge_index)
        pairs = data.edge_index.cpu().numpy().T
        proper = pairs[:, 0] != pairs[:, 1]
        keys, first, edge = np.unique(
            pair_keys(pairs[proper], n), return_index=True, return_inverse=True
        )
        edges = np.column_stack(np.divmod(keys, n)).astype(np.int32)
        graph = Graph(np.arange(n).astype(object), edges, first, np.zeros(len(edges), bool))
        values = np.zeros(len(pairs), np.float32)
        values[proper] = edge_curvature(graph, self.method, self.alpha, jobs=self.jobs)[edge]
        data = copy.copy(data)
        data.edge_curvature = torch.from_numpy(values).to(data.edge_index.device)
        return data

    def __repr__(self) -> str:
        return f"AddCurvature(method={self.method!r}, alpha={self.alpha})"
