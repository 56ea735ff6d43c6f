"""The hidden annotations that compare, blend and calibrate methods for labels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from hyperbranch.data.problems import LabelProblem
from hyperbranch.metrics.calibration import Reliability
from hyperbranch.models.base import LabelModel
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.calibrating import calibrate
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.labels.ranking import LabelRanker
from hyperbranch.tasks.labels.weighing import weigh
from hyperbranch.tasks.task import ENOUGH, Holdout
from hyperbranch.training.run import Run

log = logging.getLogger(__name__)

_STACK, _CONTROLS = 12, 14  # streams of random numbers


@dataclass(frozen=True, eq=False)
class LabelValidation(Holdout[LabelProblem, LabelModel, LabelBlend]):
    holdout: LabelHoldout

    @property
    def size(self) -> int:
        return max(map(len, self.holdout.groups))

    @property
    def description(self) -> str:
        return self.holdout.description

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(m for m, g in zip(("mrr", "fmax"), self.holdout.groups, strict=True) if len(g))

    def metrics(self, models: Mapping[str, LabelModel], blend: LabelBlend) -> dict[str, float]:
        return self.holdout.metrics(LabelRanker(self.training, dict(models), blend))

    def fixed_blend(self, weights: Mapping[str, float]) -> LabelBlend:
        return LabelBlend.of(weights)

    def choose_blend(self, models: Mapping[str, LabelModel], run: Run) -> LabelBlend:
        while True:
            ranker = LabelRanker(self.training, dict(models), LabelBlend.even([]))
            blend = weigh(ranker, self.holdout, run.rng(_STACK))
            if blend.members == set(models):
                return blend
            models = {name: model for name, model in models.items() if name in blend.members}

    def calibrate(
        self, models: Mapping[str, LabelModel], blend: LabelBlend, run: Run
    ) -> tuple[LabelBlend, Reliability]:
        ranker = LabelRanker(self.training, dict(models), blend)
        outcome = self.holdout.examine(ranker)
        blend, reliability = calibrate(ranker, self.holdout, outcome, run.rng(_CONTROLS))
        if blend.bare.calibration is None:
            log.warning("Too few annotations to hold any out, so probability stays empty.")
        elif self.holdout.hidden.nnz < ENOUGH:
            log.warning("Few annotations could be held out, so probability is only a rough guess.")
        return blend, reliability
