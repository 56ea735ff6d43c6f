"""The table of predicted classes."""

import pandas as pd

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array


def class_table(
    problem: ClassProblem, nodes: Array, classes: Array, probabilities: Array
) -> pd.DataFrame:
    graph = problem.graph
    table = {
        "node": graph.ids[nodes],
        "class": problem.names[classes],
        "probability": probabilities,
    }
    if graph.names is not None:
        table["node_name"] = graph.names[nodes]
    return pd.DataFrame(table).infer_objects()
