"""How the records of an old model file or checkpoint become today's. No other file knows them.

`STEPS` leads from each format version to the next. A line of a step names a record as the file
does, and gives a function that changes such a record in place. The lines run in order, each over
all the records that have its name by then. A file's manifest is the record "model" or "checkpoint".

A step sees only plain values, arrays and `Record`s. It never calls the code of today's classes,
which will have changed by the time that the step runs. Only the last step may still be edited.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np

from hyperbranch.io.records import Record

Change: TypeAlias = Callable[[Record], None]
Step: TypeAlias = list[tuple[str, Change]]


def add(**values: Any) -> Change:
    """New fields, each with the value under which an old record behaves as it did."""
    return lambda record: record.fields.update(deepcopy(values) | record.fields)


def drop(*names: str) -> Change:
    def change(record: Record) -> None:
        for name in names:
            record.fields.pop(name, None)

    return change


def rename(**new_names: str) -> Change:
    """Rename fields, as in `rename(old="new")`."""

    def change(record: Record) -> None:
        record.fields = {new_names.get(name, name): item for name, item in record.fields.items()}

    return change


def become(name: str) -> Change:
    """Rename the record itself."""
    return lambda record: setattr(record, "name", name)


def _ease_from_annotations(fitted: Record) -> None:
    """EASE kept its weights. Now it keeps the annotations, and solves for the same weights."""
    for member in fitted["members"]:
        if (ease := member["model"]).name == "Ease":
            direct = fitted["problem"]["direct"]
            annotated = np.flatnonzero(np.diff(direct.indptr))
            ease["annotations"] = direct[annotated][:, ease["recorded"]]
            ease["ridge"] = member["settings"]["ridge"]


_KHIME_CONSTANTS = {
    "max_radius": 5.0,
    "message_width": 64,
    "small_share": 0.02,
    "depth_exponent": 0.25,
    "curvature_range": (-2.0, 1.0),
    "count_scale": 4.0,
}
_COLUMN_CONSTANTS = {"spectral_scales": (8, 32), "few_features": 16, "ranking": None}
_SHORTLIST = {"length": 100, "all_pairs_up_to": 3_000}

_FROM_1_TO_2: Step = [
    ("Account", add(details=[], routine=[])),
    ("Graph", add(shared_aliases={}, feature_encoding=None, min_weight=None)),
    ("Graph", add(sources=(), absolute_weights=False)),
    ("LabelProblem", add(dates=None, set_aside=None, hints=None, weighing=None)),
    ("Fitted", add(measures=[], caveats=[], effective_size=0, source_gains={}, format_version=1)),
    ("WeightedSum", add(missing_share=None, probability_floor=1e-3, for_new_nodes=None)),
    ("LabelBlend", add(unused_probability=None, label_ap=None)),
    ("LabelFormula", add(exact=None)),
    ("TrainingState", add(decays_sparse=False)),
    # These kept only their outputs, so they cannot take new nodes.
    ("GnnClasses", add(network=None)),
    ("Perceptron", add(network=None)),
    ("GnnLinks", add(network=None, max_radius=15.0)),
    ("BoostedClasses", add(vectors=None, columns=None, trees=None)),
    ("PropagatedLogistic", add(vectors=None, restart=0.0, coefficients=None, intercepts=None)),
    ("BoostedLinks", add(condenser=None, constants=Record("ColumnConstants", _COLUMN_CONSTANTS))),
    ("BoostedLinks", add(candidates=Record("Shortlist", _SHORTLIST))),
    ("DegreeProduct", add(weighted=False)),
    ("ResourceAllocation", add(weighted=False)),
    ("Khime", add(networks=(), reads_hints=False)),
    ("Khime", add(constants=Record("KhimeConstants", _KHIME_CONSTANTS))),
    ("NeighbourVote", add(sharpness=None)),
    ("SpectralRidge", add(sharpness=0.0)),
    ("Fitted", _ease_from_annotations),
    ("Ease", drop("weights")),
    ("Ease", rename(recorded="regressed")),
    ("Ease", add(closure=False)),
    ("Ease", become("SparseEase")),
]


def _true_version(manifest: Record) -> None:
    """Release 0.2.0 called itself 0.1.0."""
    if manifest["format_version"] == 2:
        manifest["version"] = "0.2.0"


def _trained_on_all_data(manifest: Record) -> None:
    """A stage did not say which rows it had learned from, so it may have seen them all.

    It is thus carried on only where today's fit holds out nothing more than the user did. The
    digest no longer refuses a whole folder, since today's readers may give other records.
    """
    manifest["trained_on"] = manifest["identity"].pop("data")


def _blend(
    members: list[str], weights: Any, stacker: Record | None = None, knots: Any = None
) -> Record:
    """Old blends did not measure their members' shares of the effect, so these are even."""
    fields = {"weights": weights, "biases": np.zeros(1), "output": np.zeros(0), "knots": knots}
    if stacker is not None:
        fields |= {"biases": stacker["biases"], "output": stacker["output"]}
    return Record("Blend", {"shares": dict.fromkeys(members, 1 / len(members)), **fields})


def _rule(blend: Record, calibration: Record | None, offsets: Any = None) -> Record:
    if calibration is not None:
        calibration = Record("Calibration", calibration.fields | {"offsets": offsets})
    return Record("Rule", {"blend": blend, "calibration": calibration, "informative": True})


def _sum_rule(old: Record) -> Record:
    """For classes, the calibration was a bare number: the inverse temperature."""
    calibration = old["calibration"]
    if isinstance(calibration, float):
        line = {"slope": calibration, "knots": np.zeros(1), "heights": np.zeros(1)}
        calibration = Record("Calibration", line)
    weights = np.array([list(old["weights"].values())], float)
    return _rule(_blend(list(old["weights"]), weights), calibration)


def _label_blend(old: Record | dict[str, list[float]]) -> Record:
    """A stack read each head beside its excess over the knot. Now all the heads come first."""
    if isinstance(old, dict):
        return _blend(list(old), np.array(list(old.values()), float).reshape(1, -1))
    knots, weights = (
        np.array(list(old["knots"].values()), np.float32).ravel(),
        old["stacker"]["weights"],
    )
    end = 2 * len(knots)
    weights = np.hstack([weights[:, :end:2], weights[:, 1:end:2], weights[:, end:]])
    return _blend(list(old["knots"]), weights, old["stacker"], knots)


def _rules_from_blend(fitted: Record) -> None:
    """Each task had its own records for blending and calibration. Now all have `Rule`s."""
    old, rules = fitted.fields.pop("blend"), {}
    if old.name == "LabelBlend":
        for kind, formula in ("annotated", old["annotated"]), ("unannotated", old["bare"]):
            exact = formula["exact"]
            calibrated = (exact["calibration"], exact["offset_weights"]) if exact else (None,)
            specific, applies = map(_label_blend, (formula["specific"], formula["applies"]))
            rules[f"{kind} nodes (exact_probability)"] = _rule(specific, *calibrated)
            rules[f"{kind} nodes (probability)"] = _rule(applies, formula["calibration"])
        constants = {name: old[name] for name in ("unused_probability", "label_ap")}
    else:
        sums = {"all nodes": old, "new nodes": old["for_new_nodes"]}
        rules = {question: _sum_rule(each) for question, each in sums.items() if each}
        constants = {"floor": old["probability_floor"]}
    if fitted["problem"].name == "LinkProblem":
        # Format 1 took half of all non-edges to be links.
        nodes, edges = (len(fitted["problem"]["graph"][name]) for name in ("ids", "edges"))
        half = (nodes * (nodes - 1) // 2 - edges) / 2
        constants = {"missing_share": old["missing_share"] or half / edges}
    fitted["rules"], fitted["constants"] = rules, constants


def _margins_from_size(fitted: Record) -> None:
    """No paired test was made. The binomial error bounds the noise, where the size was saved."""
    size, scores = fitted.fields.pop("effective_size"), fitted["scores"]
    fitted["measures"] = fitted["measures"] or list(next(iter(scores.values()), {}))[:1]
    fitted["margins"] = {
        method: {
            name: 1.96 * (p * (1 - p) / size) ** 0.5 if size else 1.0 for name, p in row.items()
        }
        for method, row in scores.items()
    }
    if scores:
        fitted["caveats"] = [*fitted["caveats"], _GENEROUS]


def _trained_by_fermi_dirac(member: Record) -> None:
    """There was no other loss for links. Naming it lets an exported config repeat the fit."""
    if member["model"].name == "GnnLinks":
        member["model"]["loss"] = member["settings"]["loss"] = "fermi-dirac"


_GENEROUS = (
    "This model was fitted before version 0.3.0, and scored on the rows that also tuned it. So its "
    "scores are generous, and its probabilities may be too high. Fit it again."
)

_FROM_2_TO_3: Step = [
    ("Fitted", _rules_from_blend),
    ("Fitted", _margins_from_size),
    ("LabelProblem", add(hidden_singly=None)),
    ("Graph", add(kinds=None, kind_names=(), prefixes=(), directions=None, events=None)),
    ("model", add(options=None)),
    ("model", _true_version),
    ("checkpoint", _trained_on_all_data),
    ("checkpoint", drop("first_version")),
    ("Fitted", drop("format_version")),
    ("KernelWeights", drop("gains")),
    ("TrainingState", drop("decays_sparse")),
    ("Member", _trained_by_fermi_dirac),
    ("ColumnConstants", add(smooths_by_lengths=False, links=None)),
    ("BoostedLinks", add(perceptron=None)),
    ("Khime", add(terms=(), terms_sizes=())),
    ("SparseEase", add(leverages=None, single_precision=False)),
]

STEPS = {1: _FROM_1_TO_2, 2: _FROM_2_TO_3}
"""By the format version that each starts from."""
FORMAT_VERSION = max(STEPS) + 1


def migrate(content: Any, version: int) -> None:
    """Bring the decoded content of a file of this format version up to today's, in place."""
    for start in range(version, FORMAT_VERSION):
        records = list(records_in(content))  # those that a step makes are in its new form already
        for name, change in STEPS[start]:
            for record in records:
                if record.name == name:
                    change(record)


def records_in(value: Any) -> Iterator[Record]:
    """Every record within a value, the inner ones first."""
    if isinstance(value, Record):
        yield from records_in(value.fields)
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_in(item)
