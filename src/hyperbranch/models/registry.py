"""The table of methods. A new method is one file, and one line here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from hyperbranch.errors import InputError
from hyperbranch.models.base import Model
from hyperbranch.training.settings import Settings


@dataclass(frozen=True)
class Method:
    path: str
    """The model's class, as "module:Class" under `hyperbranch.models`. It loads on first use."""
    preset: Mapping[str, Any] = field(default_factory=dict)
    """The settings that make that class this method."""

    @property
    def model(self) -> type[Model[Any]]:
        module, name = self.path.split(":")
        return getattr(import_module(f"hyperbranch.models.{module}"), name)

    @property
    def trains_by_epochs(self) -> bool:
        """Whether the method declares the setting `epochs`, which makes a refit costly."""
        return "epochs" in self.model.settings_class.model_fields


_FLAT = {"space": "euclidean"}
_TWO_HOPS = {"layers": 2, "hops": 1}
_NETWORKS: dict[str, dict[str, Any]] = {
    "euc": {"layers": 0, **_FLAT},
    "hyp": {"layers": 0},
    "gcn": {"aggregation": "degree", "skip": "none", **_TWO_HOPS, **_FLAT},
    "sgc": {"aggregation": "degree", "skip": "none", "layers": 1, "hops": 2, **_FLAT},
    "sage": {"aggregation": "mean", "skip": "linear", **_TWO_HOPS, **_FLAT},
    "gat": {
        "aggregation": "attention",
        "heads": 4,
        "activation": "elu",
        "skip": "none",
        **_TWO_HOPS,
        **_FLAT,
    },
    "curvgn": {"aggregation": "curv", "skip": "none", **_TWO_HOPS, **_FLAT},
    "hgcn": {"aggregation": "attention"},
    "lgcn": {"aggregation": "degree", "space": "lorentz", "centroid": True},
}
"""κHGCN's rivals, as settings of its one convolution."""

_BY_CLASSES_ALONE = {"homophily": 0.0}
_BY_EDGES_TOO = {"homophily": 1.0, "homophily_threshold": -2.0}
"""A free vector that has no class of its own learns only from its edges."""

CLASSES = {
    "khgcn": Method("khgcn.model:GnnClasses"),
    **{
        name: Method(
            "khgcn.model:GnnClasses",
            preset | (_BY_EDGES_TOO if preset.get("layers") == 0 else _BY_CLASSES_ALONE),
        )
        for name, preset in _NETWORKS.items()
    },
    "mlp": Method(
        "khgcn.model:Perceptron",
        {
            "layers": 2,
            "hops": 0,
            "aggregation": "mean",
            "skip": "none",
            **_BY_CLASSES_ALONE,
            **_FLAT,
        },
    ),
    "kgcn": Method("kgcn.model:KgcnClasses"),
    "node2vec": Method("node2vec:Node2vecClasses"),
    "boosted": Method("baselines.classes.boosted:BoostedClasses"),
    "logistic": Method("baselines.classes.logistic:PropagatedLogistic"),
    "majority": Method("baselines.classes.propagation:Majority"),
    "label-propagation": Method("baselines.classes.propagation:ClassPropagation"),
}
LINKS = {
    "khgcn": Method("khgcn.model:GnnLinks"),
    **{name: Method("khgcn.model:GnnLinks", preset) for name, preset in _NETWORKS.items()},
    "kgcn": Method("kgcn.model:KgcnLinks"),
    "hime": Method("hime.model:HimeLinks"),
    "euhime": Method("hime.model:HimeLinks", _FLAT),
    "rhime": Method("hime.model:HimeLinks", {"roots": "free"}),
    "poincare": Method("nickel_kiela.model:NickelKielaLinks", {"space": "poincare"}),
    "lorentz": Method("nickel_kiela.model:NickelKielaLinks", {"space": "lorentz"}),
    "node2vec": Method("node2vec:Node2vecLinks"),
    "pte": Method("pte:PteLinks"),
    "graphgan": Method("graphgan:GraphGanLinks"),
    "joie": Method("joie:JoieLinks"),
    "taxogan": Method("taxogan:TaxoGanLinks"),
    "boosted": Method("baselines.links.boosted:BoostedLinks"),
    "pagerank": Method("baselines.links.pagerank:PageRankLinks"),
    "degree-product": Method("baselines.links.heuristics:DegreeProduct"),
    "resource-allocation": Method("baselines.links.heuristics:ResourceAllocation"),
}
LABELS = {
    "khime": Method("khime.model:Khime"),
    "hime": Method("hime.model:HimeLabels"),
    "euhime": Method("hime.model:HimeLabels", _FLAT),
    "rhime": Method("hime.model:HimeLabels"),  # it differs from hime only in its roots, for links
    "poincare": Method("nickel_kiela.model:NickelKielaLabels", {"space": "poincare"}),
    "lorentz": Method("nickel_kiela.model:NickelKielaLabels", {"space": "lorentz"}),
    "node2vec": Method("node2vec:Node2vecLabels"),
    "pte": Method("pte:PteLabels"),
    "graphgan": Method("graphgan:GraphGanLabels"),
    "joie": Method("joie:JoieLabels"),
    "taxogan": Method("taxogan:TaxoGanLabels"),
    "frequency": Method("baselines.labels.frequency:LabelFrequency"),
    "vote": Method("baselines.labels.vote:NeighbourVote"),
    "spectral": Method("baselines.labels.ridge:SpectralRidge"),
    "ease": Method("baselines.labels.ease:Ease"),
    "kernel-ridge": Method("kernel_ridge.labels:KernelRidge"),
    "ease-closure": Method("baselines.labels.ease:Ease", {"closure": True}),
}
METHODS = {"classes": CLASSES, "links": LINKS, "labels": LABELS}


def find_method(task: str, name: str) -> Method:
    if name not in METHODS[task]:
        known = ", ".join(["auto", *METHODS[task]])
        raise InputError(f"there is no method {name!r} for {task}. The methods are {known}")
    return METHODS[task][name]


def parse_settings(task: str, name: str, given: Mapping[str, Any]) -> Settings:
    method = find_method(task, name)
    return method.model.settings_class.parse({**method.preset, **given}, name)
