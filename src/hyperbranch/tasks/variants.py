"""Training one member. Under `auto`, a later variant of the method may beat the first."""

import logging
from dataclasses import replace
from functools import partial

from hyperbranch.errors import InputError
from hyperbranch.models.base import M, P
from hyperbranch.models.registry import find_method
from hyperbranch.runtime.parallel import given_up_when, stop_if_abandoned
from hyperbranch.selection.comparison import Estimate
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.members import fit_member, obstacle, side_by_side
from hyperbranch.tasks.plan import Plan
from hyperbranch.tasks.task import ENOUGH, Holdout
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)


def best_variant(
    plan: Plan, method: str, holdout: Holdout[P, M], needed: int, run: Run
) -> Member[M]:
    """Variants are compared in order. Idle threads train later ones ahead, which may be in vain.

    `needed` are the bytes that all the members need at once, without their later variants.
    """
    task, training = plan.lineup.task, holdout.training
    variants = _variants(plan, method, holdout, run)
    if len(variants) == 1:
        return fit_member(task, method, training, variants[0], run)
    kind = find_method(task, method).model
    members: dict[int, Member[M]] = {}
    merits: dict[int, Estimate] = {}
    errors: dict[int, InputError] = {}

    def is_needless(number: int) -> bool:
        pairs = [(merits[at - 1], merits[at]) for at in range(number) if {at - 1, at} <= {*merits}]
        return kind.variants_grow and not all(later.beats(earlier) for earlier, later in pairs)

    def train(number: int, run: Run) -> None:
        with given_up_when(partial(is_needless, number)):
            stop_if_abandoned()
            part = run.part(f"variant-{number}") if number else run
            try:
                members[number] = fit_member(task, method, training, variants[number], part)
            except InputError as error:  # it diverged, or ran out of memory
                if not number:
                    raise
                errors[number] = error
            else:
                merits[number] = holdout.merit(members[number].model)

    fits = [partial(train, number) for number in range(len(variants))]
    needed += sum(kind.memory(training, variant) for variant in variants[1:])
    side_by_side(fits, replace(run, cluster=None), needed)
    best = 0
    for number in range(len(variants)):
        if number in errors:
            log.warning("Passing over a variant of %s: %s.", method, errors[number])
            continue
        log.debug("%s scores %.4f with %s", method, merits[number].value, members[number].settings)
        if number and merits[number].beats(merits[best]):
            best = number
        elif number and kind.variants_grow:
            break
    return members[best]


def _variants(plan: Plan, method: str, holdout: Holdout[P, M], run: Run) -> list[Settings]:
    """Those that can run, and that leave alone every setting that the user gave.

    A member that is only kept for its embedding has nothing to win, and takes the first.
    """
    task, given = plan.lineup.task, plan.members[method]
    if not plan.is_auto or holdout.choosing_size < ENOUGH or holdout.turns:
        return [given]
    variants = [
        variant
        for variant in find_method(task, method).model.variants(holdout.training, given)
        if all(getattr(variant, key) == getattr(given, key) for key in given.model_fields_set)
        and not obstacle(task, method, holdout.training, variant, run.device)
    ] or [given]
    return variants if method in plan.candidates else variants[:1]
