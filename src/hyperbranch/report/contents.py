"""The plain tables that a report is drawn from. Nodes and labels are integer indices throughout."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hyperbranch.data.stored import Array

OTHER = -1
"""The group of whatever gets no colour of its own."""


@dataclass(frozen=True)
class Overview:
    task: str
    method: str
    choice: str
    """What predicts, in plain words."""
    counts: dict[str, int]
    """What was read, such as {"nodes": 34}."""
    inputs: list[dict[str, Any]]
    """The account of each file."""
    scores: dict[str, dict[str, float]]
    """Held-out metrics by method: the one that predicts, then its rivals."""
    held_out: str
    config: str
    curves: dict[str, dict[str, list[float]]]
    """Figures by epoch, for each method that was trained by epochs."""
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


@dataclass(frozen=True)
class Curvature:
    values: Array
    """Of every edge, or of a random sample of them."""
    bridges: pd.DataFrame
    """`source target curvature`."""
    clusters: pd.DataFrame
    """`members size curvature`, where `members` lists the first few nodes."""


@dataclass(frozen=True)
class Contents:
    overview: Overview
    groups: Groups
    nodes: pd.DataFrame
    """`id name degree curvature class detailed` by node. Only detailed nodes have rows below."""
    labels: pd.DataFrame
    """`id name count parent` by label. `count` is of nodes, and `parent` the main one or −1."""
    taxonomy: pd.DataFrame
    """`child parent`."""
    known: pd.DataFrame
    """`node label branch`: the annotations, each with the node's nearest branch or −1."""
    predictions: pd.DataFrame
    """`node probability` and `class`, or `target`, or `label support`; each node's best first."""
    candidates: pd.DataFrame
    """`label node probability`, each label's best first."""
    neighbours: pd.DataFrame
    """`node neighbour kappa`, and a column of learned weights for each source of them."""
    space: Space | None
    curvature: Curvature
    examples: list[int]
    """Nodes that are worth a look. The page opens on the first."""
    notes: list[str]
    """What was sampled or left out, in sentences."""
    seed: int

    @property
    def weight_sources(self) -> list[str]:
        return self.neighbours.columns.drop(["node", "neighbour", "kappa"]).tolist()


def shown_names(table: pd.DataFrame) -> pd.Series:
    """What to call each node or label: its name, or its id where it has none."""
    return table["name"].where(table["name"] != "", table["id"])
