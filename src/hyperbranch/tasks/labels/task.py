"""How the course of fitting treats labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.leaks import assumptions_on_hints, with_hints_before, without_annotations
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import annotations_since, find_cut_off, scattered_annotations
from hyperbranch.data.summary import counted
from hyperbranch.errors import InputError, option
from hyperbranch.models.base import LabelModel
from hyperbranch.models.kernel_ridge.weighing import measure_gains, weigh_sources
from hyperbranch.models.labels.frequency import known_labels
from hyperbranch.models.registry import find_method
from hyperbranch.selection.comparison import deal
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.labels.hidden import Draw, HiddenAnnotations, not_implied
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, MISSING_SHARE, Holdout, Task
from hyperbranch.training.run import Run

Split: TypeAlias = Literal["date", "grouped", "random"]

VALIDATION_FRACTION = MISSING_SHARE / (1 + MISSING_SHARE)
"""A tenth as many annotations are hidden as are left."""
UNUSABLE_DATES = "most have no date, or bulk updates leave too few distinct dates"
MOST_STAND_INS = 500
"""More would use up the least annotated nodes, which are most like those without annotations."""

_UNDATED_CAVEAT = (
    "The scores may be generous: undated annotations stay in training, and may echo a held-out one."
)
_RANDOM_CAVEAT = (
    "Each annotation was hidden with the same chance. Those that are recorded later come in "
    "groups, and are much harder to predict."
)
_CHOOSING_GROUPS = 5
"""Of the 30 groups of nodes, so many are set aside for choosing."""
_FEW_ANNOTATIONS = 1_000
_SPLIT = 11  # a stream of random numbers

_Holdout: TypeAlias = Holdout[LabelProblem, LabelModel]


class LabelTask(Task[LabelProblem, LabelModel]):
    lineup = Lineup(
        task="labels",
        candidates=(
            "khime",
            "kernel-ridge",
            "frequency",
            "vote",
            "spectral",
            "ease",
            "ease-closure",
        ),
        embedding="khime",
        fallback=("khime", "vote", "ease"),
        rivals=("frequency", "vote", "spectral", "ease", "ease-closure"),
        cheap_rivals=("frequency", "vote"),
        trivial="frequency",
    )

    def split(self, problem: LabelProblem, plan: Plan, run: Run) -> LabelHoldout:
        """Hold out the user's validation annotations, or else the newest, or else some drawn."""
        rng, cut_off = run.rng(_SPLIT), find_cut_off(problem, VALIDATION_FRACTION)
        known, nothing = problem, csr_array(problem.direct.shape, dtype=np.float32)
        caveats = assumptions_on_hints(problem) if plan.reads_sources else ()
        in_groups, singles = False, nothing
        if problem.validation is not None:
            draw, origin = Draw(problem.validation, nothing), "of the validation table"
        elif cut_off is not None:
            known = with_hints_before(problem, cut_off)
            draw = Draw(annotations_since(problem, cut_off), nothing)
            origin = f"dated {iso_date(cut_off)} or later"
            if problem.dates is not None and problem.dates.nnz < problem.direct.nnz:
                caveats += (_UNDATED_CAVEAT,)
        else:
            draw, (origin, notes) = _draw(problem, plan, rng), how_drawn(problem)
            caveats, in_groups = notes + caveats, not problem.hidden_singly
            if in_groups and plan.is_auto:
                # A group takes its label from all of a node's neighbours. A blend that saw only
                # groups would thus learn that a label which the neighbours have is never missing.
                left = (problem.direct > draw.all).astype(np.float32)
                singles = scattered_annotations(left, VALIDATION_FRACTION / 2, rng)

        gaining = np.diff(draw.all.indptr) > 0
        can_spare = not singles.nnz and gaining.sum() >= ENOUGH
        aside = deal(gaining, rng) < (_CHOOSING_GROUPS if can_spare else 0)
        scoring = csr_array(draw.all.multiply(~aside[:, None]))
        hidden = HiddenAnnotations.taken_from(known, (draw.all + singles).sign(), scoring)
        training = hidden.training
        if any(_needs_weighing(name, training) for name in plan.members):
            training = replace(training, weighing=weigh_sources(training, run.seed))
        are_later = problem.validation is None and cut_off is not None
        together = draw.split.max(axis=1).toarray() if in_groups else None
        hidden = replace(
            hidden, training=training, are_later=are_later, seed=run.seed, together=together
        )
        scoring = not_implied(scoring, training)
        choosing = (hidden.direct > scoring).astype(np.float32)
        size, description, measures = _describe(hidden, scoring, origin)
        has_choice = training.further_sources or training.graph.features is not None
        shows_gains = has_choice and training.weighing and plan.is_scored
        return LabelHoldout(
            training=training,
            size=size,
            choosing_size=len(np.unique(choosing.nonzero()[0])),
            description=description,
            measures=measures,
            caveats=caveats if size else (),
            source_gains=measure_gains(training, scoring, run.seed) if shows_gains else {},
            hidden=hidden,
            scoring=scoring,
            choosing=choosing,
            aside=aside,
            stands_in=draw.stands_in,
            node_weights=draw.node_weights(problem.direct),
            group_sizes=draw.group_sizes if in_groups else nothing,
            negated=problem.negated,
            share=max(draw.split.nnz, 1) / (problem.direct > draw.split.sign()).nnz,
        )

    def final_problem(self, problem: LabelProblem, holdout: _Holdout) -> LabelProblem:
        """Annotations that the user gave for validation are never trained on."""
        if problem.validation is not None:
            problem = replace(
                without_annotations(problem, problem.validation), negated=problem.negated
            )
        return replace(problem, weighing=holdout.training.weighing)

    def refit_settings(
        self, member: Member[LabelModel], problem: LabelProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """Every member trains again on all annotations, unless it is to train once."""
        if holdout.training.direct.nnz == problem.direct.nnz or _trains_once(problem, plan):
            return None
        return member.settings


def for_split(problem: LabelProblem, split: str | None) -> LabelProblem:
    """The problem that is split as asked. Unless that is by date, it has no dates."""
    if split not in (None, *get_args(Split)):
        raise InputError(f"{option('split')} is date, grouped or random, and not {split!r}")
    if split == "date" and find_cut_off(problem, VALIDATION_FRACTION) is None:
        cause = UNUSABLE_DATES if problem.dates is not None else "they have no date column"
        raise InputError(
            f"the annotations cannot be split by date: {cause}. Use {option('split', 'grouped')}"
        )
    if split in (None, "date"):
        return problem
    return replace(problem, dates=None, hidden_singly=True if split == "random" else None)


def how_drawn(problem: LabelProblem) -> tuple[str, tuple[str, ...]]:
    """How annotations are hidden where no date decides, in a few words and in caveats."""
    if problem.hidden_singly:
        return "hidden at random", (_RANDOM_CAVEAT,)
    unusable = (f"The annotations cannot be split by date: {UNUSABLE_DATES}.",)
    return "hidden in groups", () if problem.dates is None else unusable


def iso_date(date: int) -> str:
    return f"{date // 10_000:04}-{date // 100 % 100:02}-{date % 100:02}"


def _draw(problem: LabelProblem, plan: Plan, rng: np.random.Generator) -> Draw:
    """A method that trains once never learns what is hidden, so half as much is hidden for it. One
    that learns a point for each node cannot use a node's annotations after training either, so
    still fewer nodes lose them all."""
    if not _trains_once(problem, plan):
        return Draw.of(problem, VALIDATION_FRACTION, MOST_STAND_INS, rng)
    is_inductive = find_method("labels", plan.method).model.inductive
    few = max(int(np.count_nonzero(known_labels(problem))) // 100, ENOUGH)
    nodes = MOST_STAND_INS if is_inductive else min(few, MOST_STAND_INS)
    return Draw.of(problem, VALIDATION_FRACTION / 2, nodes, rng)


def _describe(
    hidden: HiddenAnnotations, scoring: csr_array, origin: str
) -> tuple[int, str, tuple[str, ...]]:
    """A holdout's size, its description and its measures."""
    counts = np.diff(scoring.indptr)
    first, second = (counts[kind.gaining.nodes] for kind in hidden.kinds)
    emptied = counted(np.count_nonzero(second), "node")
    parts = {
        "mrr": f"{first.sum():,} on nodes that have other annotations (mrr, hits@10)",
        "fmax": f"{second.sum():,} on {emptied} with no others (fmax)",
    }
    measures = tuple(name for name, each in zip(parts, (first, second), strict=True) if each.any())
    size = 0 if hidden.is_degenerate else int(max(map(np.count_nonzero, (first, second))))
    return size, f"annotations {origin}: {', and '.join(parts[m] for m in measures)}", measures


def _needs_weighing(method: str, problem: LabelProblem) -> bool:
    model = find_method("labels", method).model
    return issubclass(model, LabelModel) and model.needs_weighing(problem)


def _trains_once(problem: LabelProblem, plan: Plan) -> bool:
    """A named method that trains by epochs is not refitted, unless the data is small."""
    return (
        not plan.is_auto
        and find_method("labels", plan.method).trains_by_epochs
        and problem.direct.nnz > _FEW_ANNOTATIONS
    )
