"""A model's predictions, with nodes and labels as indices."""

from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.ids import find
from hyperbranch.data.stored import Array
from hyperbranch.models.columns import used_labels
from hyperbranch.tasks.classes.holdout import class_probabilities
from hyperbranch.tasks.labels.ranking import Query, rank
from hyperbranch.tasks.labels.scoring import LabelScorer

_SHOWN = 5
MOST_LABELS = 6_000


def node_classes(estimator: Any) -> Array | None:
    """(2, nodes) each node's class as text, and whether it was given and not predicted."""
    if estimator.task != "classes":
        return None
    problem = estimator.fitted.problem
    given = problem.classes >= 0
    chosen = np.where(
        given,
        problem.classes,
        class_probabilities(estimator.fitted, np.arange(len(given))).argmax(1),
    )
    return np.array([np.array(list(map(str, problem.names)), object)[chosen], given], object)


def predictions(estimator: Any, nodes: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best for each of these nodes, and for labels the best of them for each label."""
    problem = estimator.fitted.problem
    ids, candidates = problem.graph.ids, pd.DataFrame({"label": [], "node": [], "probability": []})
    found = estimator.predict(ids[nodes], top=_SHOWN).rename(columns={"source": "node"})
    if estimator.task == "labels":
        labels = used_labels(problem)
        labels = np.sort(labels[np.argsort(-problem.closure.sum(axis=0)[labels])[:MOST_LABELS]])
        scorer = LabelScorer.of(estimator.fitted, problem, labels)
        (best,) = rank(scorer, nodes, [Query("label", _SHOWN, "probability", labels)])
        candidates = pd.DataFrame(
            {"label": best.labels, "node": best.nodes, "probability": best.probabilities}
        )
        found["label"] = find(found["label"].to_numpy(object), problem.taxonomy.ids)
    for name in found.columns.intersection(["node", "target"]):
        found[name] = find(found[name].to_numpy(object), ids)
    if "class" in found:
        found["class"] = found["class"].map(str)
    return found.filter(["node", "probability", "class", "target", "label", "support"]), candidates
