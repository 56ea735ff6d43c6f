"""Which further sources to keep, found by fitting quick methods without each in turn."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias, TypeVar

from hyperbranch.data.problems import Problem
from hyperbranch.data.sources import Source
from hyperbranch.selection.comparison import Estimate
from hyperbranch.training.run import Run

P = TypeVar("P", bound=Problem)
Gains: TypeAlias = dict[str, dict[str, float]]
"""By source, how far each measure falls without it. A source that was dropped has no measure."""

_FEW = 3
"""More sources are screened first, as leaving out each in turn takes quadratic time."""


class Assessment(NamedTuple):
    """How well quick methods do with some sources."""

    merit: Estimate
    """What decides, from the rows that are held out for choosing."""
    measures: dict[str, float]
    """What the user is shown, from the rows that are held out for scoring."""


def drop_useless_sources(
    problem: P, assess: Callable[[P, Run], Assessment], run: Run
) -> tuple[P, Gains]:
    """The problem with only the sources that help, and what each of those adds.

    Sources leave one at a time, so of two that say the same, one stays.
    """
    gains: Gains = {source.name: {} for source in problem.graph.sources}
    if len(problem.graph.sources) > _FEW:
        problem = _with_promising_sources(problem, assess, run)
    current = assess(problem, run.part("all-sources"))
    for number, source in enumerate(problem.graph.sources):
        fewer = with_sources(problem, tuple(s for s in problem.graph.sources if s is not source))
        without = assess(fewer, run.part(f"without-source-{number}"))
        if current.merit.beats(without.merit):
            gains[source.name] = {
                name: value - without.measures[name] for name, value in current.measures.items()
            }
        else:
            problem, current = fewer, without
    return problem, gains


def _with_promising_sources(problem: P, assess: Callable[[P, Run], Assessment], run: Run) -> P:
    """From none, sources join one at a time, and only if they help."""
    kept = with_sources(problem, ())
    merit = assess(kept, run.part("no-source")).merit
    for number, source in enumerate(problem.graph.sources):
        more = with_sources(problem, (*kept.graph.sources, source))
        if (tried := assess(more, run.part(f"with-source-{number}")).merit).beats(merit):
            kept, merit = more, tried
    return kept


def with_sources(problem: P, sources: tuple[Source, ...]) -> P:
    if sources == problem.graph.sources:
        return problem
    return replace(problem, graph=replace(problem.graph, sources=sources))
