"""Nodes that arrive after the fit, in any task. No method trains again."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_new_edges, read_nodes
from hyperbranch.models.base import M, P
from hyperbranch.tasks.fitted import B, Fitted

log = logging.getLogger(__name__)


def with_new_nodes(fitted: Fitted[P, M, B], new_edges: Any, new_features: Any) -> Fitted[P, M, B]:
    """The fit, for its problem with the nodes that `new_edges` brings appended, if any."""
    if new_edges is None:
        if new_features is not None:
            raise InputError("--new-features describes the nodes of --new-edges. Give those too")
        return fitted
    for name, model in fitted.predictors.items():
        if not model.inductive:
            raise InputError(
                f"this model's {name} answers only for the nodes that it was fitted on, so it "
                "cannot take new ones. Fit with auto, or fit again with the new edges"
            )
        has_features = fitted.problem.graph.features is not None
        if has_features and model.reads_features and new_features is None:
            raise InputError(
                f"{name} was fitted with features, so it needs those of the new nodes. "
                "Add --new-features FILE"
            )
    return replace(fitted, problem=read_new_edges(new_edges, fitted.problem, new_features))


def asked_nodes(nodes: Any, graph: Graph, fitted: Graph, skip_unknown: bool) -> Array:
    """The given nodes. By default those that were appended to the fitted graph, or else all."""
    if nodes is not None:
        return read_nodes(nodes, graph, skip_unknown)
    return np.arange(0 if graph is fitted else fitted.n_nodes, graph.n_nodes)


def without_transductive(fitted: Fitted[P, M, WeightedSum]) -> Fitted[P, M, WeightedSum]:
    """The fit less the members that cannot take new nodes, if some others can.

    The calibration was made for the whole blend, so it is dropped with them.
    """
    weights, models = fitted.blend.weights, fitted.predictors
    able = {name: weights[name] for name, model in models.items() if model.inductive}
    if len(able) in (0, len(weights)):
        return fitted
    log.warning(
        "%s cannot take new nodes, so these predictions come from %s, and are not calibrated.",
        " and ".join(name for name in weights if name not in able),
        " + ".join(able),
    )
    scale = sum(weights.values()) / sum(able.values())
    shares = {name: scale * weight for name, weight in able.items()}
    return replace(fitted, blend=replace(fitted.blend, weights=shares, calibration=None))
