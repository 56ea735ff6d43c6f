"""The plain tables that a model's report is drawn from.

Nodes, labels and classes are integer indices throughout, except in `Predictions.best`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary


class Comparison(Protocol):
    """The model against another method, by one held-out measure."""

    @property
    def measure(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def rival(self) -> str: ...
    @property
    def rival_score(self) -> float: ...
    @property
    def outcome(self) -> str:
        """A verb: "beats", "loses to" or "is level with"."""


@dataclass(frozen=True)
class Method:
    """A row of the held-out scores."""

    name: str
    summary: str
    scores: dict[str, float]
    simple: bool
    """Whether it is one of the simple rivals that a model should beat."""


@dataclass(frozen=True)
class Overview:
    task: str
    method: str
    choice: str
    """What predicts, such as "0.7 khime + 0.3 ease"."""
    members: dict[str, str]
    """A summary of each method that has a weight in the blend."""
    counts: dict[str, int]
    """What was read, such as {"nodes": 34}."""
    inputs: Sequence[InputSummary]
    methods: list[Method]
    """The model itself, then its members and rivals. Empty if nothing was held out."""
    held_out: str
    against_rivals: Sequence[Comparison]
    """With the best simple rival, by each measure that decides."""
    lost_to_members: Sequence[Comparison]
    """With each method that alone scored higher than the blend, by any measure."""
    source_gains: dict[str, dict[str, float]]
    """By source, how far each measure falls without it. Empty if there is one source."""
    warnings: list[str]
    config: str
    curves: dict[str, dict[str, list[float]]]
    """Losses and scores by epoch, for each method that was trained by epochs."""
    reliability: dict[str, list[float]]


@dataclass(frozen=True)
class Groups:
    """The colours of the map."""

    meaning: str
    """What a colour stands for, such as "class"."""
    names: list[str]
    other: str
    """The name of the group `OTHER`."""
    nodes: Array
    labels: Array


@dataclass(frozen=True)
class Space:
    method: str
    c: float
    points: pd.DataFrame
    """`node label branch group near`, with −1 for none. `near` is a branch's nearest label."""
    vectors: Array
    """(points, dim) tangent vectors, as in `Embedding`."""
    on_sphere: bool = False


@dataclass(frozen=True)
class Predictions:
    rows: pd.DataFrame
    """`node item`, where the item is a class, a label or a node to link to. Then any of `score
    probability exact_probability support recorded`. `of_node`, `of_label` and `of_network` mark the
    rows that are among the best of each."""
    best: pd.DataFrame
    """The table of `predict --best`, with ids."""
    meanings: dict[str, str]
    """What the columns of `best` mean for this model."""
    order_by: str
    """The column that orders `best`, and each node's rows."""
    nodes: Array
    """Those that have rows `of_node`. If the page grows too large, the last ones lose theirs."""
    caption: str


@dataclass(frozen=True)
class Contents:
    overview: Overview
    nodes: pd.DataFrame
    """`id name degree curvature` for every node. With classes also `class`, and `given`, which is
    false where the class is predicted."""
    edges: pd.DataFrame
    """`source target curvature`. On a large network most curvatures are NaN."""
    weights: dict[str, Array]
    """By what they were learned from: (edges, 2) the weight of the target at the source, and of
    the source at the target. NaN for an edge that was held out."""
    weights_method: str
    """The method that learned them."""
    clusters: pd.DataFrame
    """`members curvature`: the tightest clusters, each with an array of nodes."""
    classes: list[str]
    class_probabilities: Array
    """(nodes, classes)."""
    labels: pd.DataFrame
    """`id name size ap` for every label. `ap` is the held-out average precision, or NaN."""
    taxonomy: pd.DataFrame
    """`child parent`."""
    annotations: pd.DataFrame
    """`node label branch`, each with the node's branch that is nearest to the label, or −1."""
    groups: Groups
    space: Space | None
    examples: list[int]
    """Nodes that are worth a look. The page opens on the first."""
    notes: list[str]
    """What was sampled or left out, in sentences."""
    seed: int


def shown_names(table: pd.DataFrame) -> pd.Series:
    """What to call each node or label: its name, or its id where it has none."""
    return table["name"].where(table["name"] != "", table["id"])
