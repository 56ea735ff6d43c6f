"""What each further source adds to classes or links, found by fitting quick methods without it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from hyperbranch.data.sources import Source
from hyperbranch.models.base import P
from hyperbranch.models.registry import parse_settings
from hyperbranch.tasks.members import fit_member, obstacle
from hyperbranch.training.run import Run

Gains: TypeAlias = dict[str, dict[str, float]]


class Outcome(NamedTuple):
    """How well some models do on held-out data."""

    merit: float
    """What decides. Higher is better."""
    measures: dict[str, float]
    """What the user is shown."""


def drop_useless_sources(
    task: str,
    problem: P,
    methods: Mapping[str, Mapping[str, Any]],
    assess: Callable[[P, dict[str, Any]], Outcome],
    run: Run,
) -> tuple[P, Gains]:
    """The problem with only the sources that `methods` need, and what each of those adds.

    Sources leave one at a time, so of two that say the same, one stays.
    """
    settings = {name: parse_settings(task, name, given) for name, given in methods.items()}
    able = [name for name in settings if not obstacle(task, name, problem, settings[name])]
    if not able:
        return problem, {}

    def attempt(tried: P, part: Run) -> Outcome:
        models = {name: fit_member(task, name, tried, settings[name], part).model for name in able}
        return assess(tried, models)

    gains: Gains = {}
    current = attempt(problem, run.part("all-sources"))
    for number, source in enumerate(problem.graph.sources):
        fewer = with_sources(problem, tuple(s for s in problem.graph.sources if s is not source))
        without = attempt(fewer, run.part(f"without-source-{number}"))
        if without.merit >= current.merit:
            problem, current, gains[source.name] = fewer, without, {}
        else:
            gains[source.name] = {
                name: value - without.measures[name] for name, value in current.measures.items()
            }
    return problem, gains


def with_sources(problem: P, sources: tuple[Source, ...]) -> P:
    if sources == problem.graph.sources:
        return problem
    return replace(problem, graph=replace(problem.graph, sources=sources))
