"""Reading the inputs that a command's options name."""

from collections.abc import Mapping
from typing import Any

import hyperbranch as hb
from hyperbranch.errors import InputError

_GRAPH = (
    "nodes",
    "features",
    "aliases",
    "columns",
    "node_names",
    "taxon",
    "weights",
    "min_weight",
    "absolute_weights",
    "networks",
    "text",
    "sequences",
    "sequence_model",
    "device",
    "jobs",
)
_ANNOTATIONS = ("evidence", "hints", "annotation_columns", "taxon")


def graph_from(given: Mapping[str, Any]) -> "hb.Graph":
    """The network, from those of a command's parameters that concern it."""
    return hb.read_graph(given["edges"], **{name: given[name] for name in _GRAPH if name in given})


def labelling_from(given: Mapping[str, Any]) -> dict[str, Any]:
    """The `taxonomy` and the `annotations`, or None for one that is not given."""
    taxonomy, annotations = given["taxonomy"], given["annotations"]
    if taxonomy is None and given["namespace"] is not None:
        raise InputError("--namespace filters a taxonomy, and there is no --taxonomy")
    if annotations is None and given["evidence"] != "all":
        raise InputError("--evidence filters annotations, and there is no --annotations")
    hints = given.get("hints", False)
    if annotations is None and hints:
        raise InputError("--hints come from annotations, and there is no --annotations")
    if annotations is None and given["annotation_columns"] is not None:
        raise InputError("--annotation-columns picks columns, and there is no --annotations")
    filters = {name: given[name] for name in _ANNOTATIONS if name in given}
    return {
        "taxonomy": taxonomy and hb.read_taxonomy(taxonomy, namespace=given["namespace"]),
        "annotations": annotations and hb.read_annotations(annotations, **filters),
    }


def top_from(text: str | None) -> Any:
    """The value of --top: a number, "all", or None where it is not given."""
    if text is None or text == "all":
        return text
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"--top takes a number from 1, or all, and not {text!r}")
    return int(text)
