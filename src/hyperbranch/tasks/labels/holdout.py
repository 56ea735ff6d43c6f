"""The validation data that compares, blends and calibrates methods for labels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.summary import counted
from hyperbranch.metrics.calibration import Reliability
from hyperbranch.models.base import LabelModel
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.calibration import calibrate, keep_expected_count
from hyperbranch.tasks.labels.hidden import HiddenAnnotations
from hyperbranch.tasks.labels.scoring import LabelScorer
from hyperbranch.tasks.labels.stacking import learn_formula
from hyperbranch.tasks.task import ENOUGH, Holdout
from hyperbranch.training.run import Run

log = logging.getLogger(__name__)

DEGENERATE = (
    "Every annotated node has the same labels, so any method finds them all and no score means "
    "anything. To rank more nodes like these, use expand."
)
_NOISE = 0.5
"""Roughly the deviation, over nodes, of two good methods' difference, relative to their score."""
_STACK = 12  # a stream of random numbers


@dataclass(frozen=True, eq=False)
class LabelHoldout(Holdout[LabelProblem, LabelModel, LabelBlend]):
    hidden: HiddenAnnotations
    origin: str
    """How the annotations were held out, such as "hidden at random"."""
    notes: tuple[str, ...] = ()
    _alone: dict[LabelModel, dict[str, float]] = field(default_factory=dict, repr=False)

    @property
    def size(self) -> int:
        if self.hidden.is_degenerate:
            return 0
        return max(len(kind.gaining.nodes) for kind in self.hidden.kinds)

    @property
    def description(self) -> str:
        annotated, unannotated = (kind.gaining.nodes for kind in self.hidden.kinds)
        first, second = (self.hidden.direct[nodes].nnz for nodes in (annotated, unannotated))
        parts = {
            "mrr": f"{first:,} on nodes that have other annotations (mrr, hits@10)",
            "fmax": f"{second:,} on {counted(len(unannotated), 'node')} with no others (fmax)",
        }
        return f"annotations {self.origin}: {', and '.join(parts[m] for m in self.measures)}"

    @property
    def measures(self) -> tuple[str, ...]:
        kinds = zip(("mrr", "fmax"), self.hidden.kinds, strict=True)
        return tuple(measure for measure, kind in kinds if kind.gaining.size)

    @property
    def caveats(self) -> list[str]:
        return list(self.notes) if self.size else []

    @property
    def source_gains(self) -> dict[str, dict[str, float]]:
        weighing = self.training.weighing
        has_choice = self.training.further_sources or self.training.graph.features is not None
        return weighing.gains if weighing is not None and has_choice else {}

    def metrics(self, models: Mapping[str, LabelModel], blend: LabelBlend) -> dict[str, float]:
        return self.hidden.metrics(LabelScorer(self.training, models, blend))

    def metrics_alone(self, model: LabelModel) -> dict[str, float]:
        if model not in self._alone:
            self._alone[model] = super().metrics_alone(model)
        return self._alone[model]

    def forget(self, model: LabelModel) -> None:
        self._alone.pop(model, None)

    def fixed_blend(self, weights: Mapping[str, float]) -> LabelBlend:
        return LabelBlend.of(weights)

    def choose_blend(self, models: Mapping[str, LabelModel], run: Run) -> LabelBlend:
        """One formula for each kind of node. Where too few of a kind are held out, the annotated
        borrow the other formula, and the unannotated get an even blend of the methods that read
        the network, since what suits annotated nodes may know nothing of them."""
        if len(models) == 1:
            return LabelBlend.of(dict.fromkeys(models, 1.0))
        readers = [name for name, model in models.items() if model.reads_network]
        even = LabelBlend.of(dict.fromkeys(readers or models, 1.0))
        scorer = LabelScorer(self.training, models, even)
        annotated, unannotated = (
            learn_formula(scorer, self.hidden, kind.gaining.nodes, run.rng(_STACK))
            if len(kind.gaining.nodes) >= ENOUGH
            else None
            for kind in self.hidden.kinds
        )
        unannotated = unannotated or even.unannotated
        return self._at_least_its_members(LabelBlend(annotated or unannotated, unannotated), models)

    def _at_least_its_members(
        self, blend: LabelBlend, models: Mapping[str, LabelModel]
    ) -> LabelBlend:
        """A member takes over the part of the blend that it clearly beats by that part's measure.

        The best of many members often leads by luck, and then does worse on new data.
        """
        metrics = self.metrics({name: models[name] for name in blend.members}, blend)
        for measure, kind in zip(("mrr", "fmax"), self.hidden.kinds, strict=True):
            if len(kind.gaining.nodes) < ENOUGH:
                continue
            scores = {name: self.metrics_alone(model)[measure] for name, model in models.items()}
            best = max(scores, key=scores.__getitem__)
            noise = _NOISE * metrics[measure] / len(kind.gaining.nodes) ** 0.5
            if scores[best] <= metrics[measure] + noise:
                continue
            alone = LabelBlend.of({best: 1.0}).annotated
            if measure == "mrr":
                blend = replace(blend, annotated=replace(blend.annotated, specific=alone.specific))
            else:
                blend = replace(
                    blend, unannotated=replace(blend.unannotated, applies=alone.applies)
                )
        return blend

    def calibrate(
        self, models: Mapping[str, LabelModel], blend: LabelBlend, run: Run
    ) -> tuple[LabelBlend, Reliability]:
        blend, reliability = calibrate(LabelScorer(self.training, models, blend), self.hidden)
        if self.hidden.is_degenerate:
            log.warning(DEGENERATE)
        elif blend.annotated.calibration is None:
            log.warning("Too few annotations to hold any out, so probability stays empty.")
        elif self.hidden.direct.nnz < ENOUGH:
            log.warning("Few annotations could be held out, so probability is only a rough guess.")
        return blend, reliability

    def after_refit(
        self,
        models: Mapping[str, LabelModel],
        blend: LabelBlend,
        problem: LabelProblem,
        refitted: Mapping[str, LabelModel],
    ) -> LabelBlend:
        before = LabelScorer(self.training, models, blend)
        return keep_expected_count(before, LabelScorer(problem, refitted, blend), self.hidden.seed)
