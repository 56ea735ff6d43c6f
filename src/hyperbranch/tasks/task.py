"""What a task declares to the course of fitting: its split, its held-out cases and its refit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeAlias

from hyperbranch.data.stored import Array
from hyperbranch.metrics.calibration import Reliability
from hyperbranch.models.base import M, P
from hyperbranch.selection.blend import Blend
from hyperbranch.selection.cases import Cases
from hyperbranch.selection.choice import Rule, Selection, Selector
from hyperbranch.selection.comparison import Estimate
from hyperbranch.selection.sources import Gains
from hyperbranch.tasks.fitted import ALL_NODES, NEW_NODES, Member
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.training.run import Run

ENOUGH = 15
"""The fewest held-out nodes or links on which methods are compared."""
LARGE = 500_000
"""The nodes and edges in all beyond which `auto` first compares methods on a sample."""
SAMPLE = 100_000
"""The nodes and edges in all of the sample on which methods are compared for a large network."""
MISSING_SHARE = 0.1
"""Without dates, a probability takes this many to be missing for each edge or annotation."""

Metrics: TypeAlias = dict[str, Estimate | float]
"""By name. Those by which methods are compared are estimates, which know their error."""


@dataclass(frozen=True, eq=False)
class Judgement:
    """What held-out data says of some models. The fields are as in `Fitted`."""

    rules: dict[str, Rule]
    choice: str
    constants: dict[str, Any] = field(default_factory=dict)
    metrics: Metrics = field(default_factory=dict)
    """Of the rules, from cases that had no say in them."""
    alone: dict[str, Metrics] = field(default_factory=dict)
    """Of each model by itself."""
    reliability: Reliability = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Holdout(ABC, Generic[P, M]):
    """A training problem, and two kinds of held-out rows.

    The *choosing* rows stop training, and pick variants, settings and sources. The *scoring* rows
    do none of that. `selection` blends and calibrates on them, and scores by cross-fitting.
    """

    training: P
    """What the members learn from. Where it has `validation`, those are the choosing rows."""
    size: int = 0
    """The number of nodes or links that are held out for scoring."""
    choosing_size: int = 0
    description: str = ""
    """The scoring rows in words, such as "263 hidden edges"."""
    measures: tuple[str, ...] = ()
    """The metrics by which methods are compared."""
    caveats: tuple[str, ...] = ()
    """Sentences on what the scores assume, and on what they do not show."""
    source_gains: Gains = field(default_factory=dict)
    turns: tuple[P, ...] = ()
    """Where rows are few, each is held out in turn. These are the turns' training problems, whose
    models are scored in place of those of `training`."""

    @abstractmethod
    def merit(self, model: M) -> Estimate:
        """How good a model is on the choosing rows."""

    @abstractmethod
    def judge(self, models: Sequence[Mapping[str, M]], plan: Plan) -> Judgement:
        """Blend and calibrate the plan's candidates, and score them and all the other models.

        `models` has the models of each turn, or else only those of `training`.
        """


class Task(ABC, Generic[P, M]):
    lineup: ClassVar[Lineup]

    @abstractmethod
    def split(self, problem: P, plan: Plan, run: Run) -> Holdout[P, M]:
        """Hold out the user's validation data, or else draw some."""

    def sample(self, holdout: Holdout[P, M], run: Run) -> Holdout[P, M] | None:
        """About `SAMPLE` nodes and edges of a `LARGE` training problem, if a part can stand in."""
        return None

    @abstractmethod
    def final_problem(self, problem: P, holdout: Holdout[P, M]) -> P:
        """The problem that the finished model is asked about."""

    def refit_settings(
        self, member: Member[M], problem: P, holdout: Holdout[P, M], plan: Plan
    ) -> Mapping[str, Any] | None:
        """The settings with which a member trains again on the final problem, or None to keep
        the model that was validated."""
        return None


def select_for_old_and_new_nodes(
    cases: Cases | None, models: Mapping[str, M], plan: Plan, base: Array | float = 0.0
) -> tuple[dict[str, Rule], Selection | None]:
    """The rule for all nodes and its selection, for a task whose members have one output each.

    If that rule has a member that cannot take new nodes, the others get a rule of their own.
    `base` goes to `Selector.select`. Without cases, the plan's weights stand, uncalibrated.
    """

    def choose(names: list[str]) -> tuple[Rule, Selection | None]:
        blend = None if plan.weights is None else Blend.sum_of(plan.weights).of_only(names)
        if cases is None:
            assert blend is not None  # with nothing to compare on, the plan has weights
            return Rule(blend), None
        selection = Selector(cases.of_members(names), blend).select(base=base)
        return selection.rule, selection

    rule, selection = choose(plan.candidates)
    able = [name for name in plan.candidates if models[name].inductive]
    if not able or set(rule.blend.members) <= set(able):
        return {ALL_NODES: rule}, selection
    return {ALL_NODES: rule, NEW_NODES: choose(able)[0]}, selection
