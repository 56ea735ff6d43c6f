"""How the course of fitting treats links."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from hyperbranch.data.leaks import assumptions_on_networks, without_pairs
from hyperbranch.data.problems import LinkProblem, Pairs
from hyperbranch.data.splits import neighbourhood, subgraph
from hyperbranch.errors import InputError
from hyperbranch.models.base import LinkModel
from hyperbranch.models.registry import find_method
from hyperbranch.selection.sources import Assessment, drop_useless_sources, with_sources
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.fitting import plain_scores
from hyperbranch.tasks.links.holdout import LinkHoldout, split_by_date, split_links, with_non_edges
from hyperbranch.tasks.members import fit_quickly
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, LARGE, SAMPLE, Holdout, Task
from hyperbranch.training.run import Run

log = logging.getLogger(__name__)

_RIVALS = (
    "degree-product",
    "resource-allocation",
    "pagerank",
    "three-step-walk",
    "recent-activity",
    "reciprocity",
)
_SAMPLE_SEEDS = 50
_QUICK = {"boosted": {"examples": 5_000, "rounds": 80, "learning_rate": 0.15, "components": 32}}
"""The method by which sources are compared."""
_CHOOSING_SHARE, _CHOOSING_SHARE_WITH_SOURCES = 0.2, 0.4
"""Of the held-out links. It takes more to tell whether a source helps than to stop training."""
_SHARE_TO_REFIT = 0.02
"""With less of the links held out, they change too little to be worth a refit."""
_SPLIT, _SAMPLE = 11, 12  # streams of random numbers

_Holdout: TypeAlias = Holdout[LinkProblem, LinkModel]
_Split: TypeAlias = tuple[LinkProblem, Pairs | None, str]
"""The training problem, all the held-out pairs, and their first date if they are the newest."""


class LinkTask(Task[LinkProblem, LinkModel]):
    lineup = Lineup(
        task="links",
        candidates=("khgcn", "boosted", "boosted-random", *_RIVALS[1:]),
        embedding="khgcn",
        fallback=("khgcn", "resource-allocation"),
        rivals=_RIVALS,
        cheap_rivals=_RIVALS,
        trivial="degree-product",
    )

    def split(self, problem: LinkProblem, plan: Plan, run: Run) -> LinkHoldout:
        """Hold out the user's validation pairs, or else the newest links, or else random ones."""
        rng, has_sources = run.rng(_SPLIT), bool(problem.further_sources and plan.reads_sources)
        training, held, since = _hold_out(problem, plan, rng)
        choosing, scoring = held, held
        if held is not None and plan.is_scored:
            share = _CHOOSING_SHARE_WITH_SOURCES if has_sources else _CHOOSING_SHARE
            choosing, scoring = _divide(held, share, rng)
        holdout = _holdout(problem, replace(training, validation=choosing), scoring, since, run)
        if not has_sources or scoring is None:
            return holdout
        holdout = replace(holdout, caveats=assumptions_on_networks(problem.graph))
        if holdout.choosing_size < ENOUGH:
            return holdout

        def assess(tried: LinkProblem, part: Run) -> Assessment:
            models, own = (
                fit_quickly("links", _QUICK, tried, part),
                replace(holdout, training=tried),
            )
            lists = own.lists_of(scoring, choosing).score(models)
            measures = plain_scores(lists.ranking_metrics(lists.scores["boosted"]))
            return Assessment(own.merit(models["boosted"]), measures)

        training, gains = drop_useless_sources(holdout.training, assess, run)
        return replace(holdout, training=training, source_gains=gains)

    def sample(self, holdout: _Holdout, run: Run) -> LinkHoldout | None:
        whole, rng = holdout.training, run.rng(_SAMPLE)
        if whole.graph.n_nodes + whole.graph.n_edges <= LARGE:
            return None
        seeds = np.unique(rng.choice(whole.graph.edges, _SAMPLE_SEEDS))
        nodes = neighbourhood(whole.graph, seeds, SAMPLE, rng)
        direct = None if whole.direct is None else whole.direct[nodes]
        part = LinkProblem(subgraph(whole.graph, nodes), None, whole.taxonomy, direct)
        training, held, since = _hide_links(part, rng)
        return _holdout(part, replace(training, validation=held), held, since, run)

    def final_problem(self, problem: LinkProblem, holdout: _Holdout) -> LinkProblem:
        """The hidden links return to the network that the members are asked about."""
        kept = holdout.training.further_sources
        return with_sources(problem, tuple(s for s in problem.graph.sources if s.name in kept))

    def refit_settings(
        self, member: Member[LinkModel], problem: LinkProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """The newest links tell most, and bring new nodes, so every member learns from those.

        A few random links teach little more, and only a member that offers a refit gets them.
        """
        tuned = member.model.tuned_settings()
        if isinstance(holdout, LinkHoldout) and holdout.by_date:
            return member.settings | (tuned or {})
        is_worth = holdout.size >= _SHARE_TO_REFIT * len(problem.links)
        return member.settings | tuned if is_worth and tuned is not None else None


def _holdout(
    whole: LinkProblem, training: LinkProblem, scoring: Pairs | None, since: str, run: Run
) -> LinkHoldout:
    links, choosing = (
        0 if p is None else int(p.linked.sum()) for p in (scoring, training.validation)
    )
    non_edges = 0 if scoring is None else len(scoring.linked) - links
    which = f"edges that first occur on {since} or later" if since else "hidden edges"
    return LinkHoldout(
        training=training,
        size=links,
        choosing_size=choosing,
        description=f"{links:,} {which}, against {non_edges:,} non-edges (auroc, ap) and "
        "among all non-neighbours (mrr, recall@10)",
        measures=("mrr", "recall@10"),
        scoring=scoring,
        whole=whole.links,
        by_date=bool(since),
        run=run,
    )


def _hold_out(problem: LinkProblem, plan: Plan, rng: np.random.Generator) -> _Split:
    if problem.validation is not None:
        pairs = with_non_edges(problem.validation, problem.graph, rng)
        graph = without_pairs(problem.graph, pairs.nodes)
        if not graph.n_edges:
            raise InputError("every edge is held out, so none is left to learn from")
        return replace(problem, graph=graph), pairs, ""
    for name, settings in plan.members.items():
        model = find_method("links", name).model
        if issubclass(model, LinkModel) and not model.holds_out(settings):
            return problem, None, ""
    training, held, since = _hide_links(problem, rng)
    if held is None:
        log.warning("Too few edges or non-edges to hold any out, so probability stays empty.")
    return training, held, since


def _hide_links(problem: LinkProblem, rng: np.random.Generator) -> _Split:
    """Without dates, hide 5% of the links, but up to an eighth to reach 625, and at most 50,000."""
    if by_date := split_by_date(problem, rng):
        return by_date
    size = len(problem.links)
    count = min(max(size // 20, min(size // 8, 625)), 50_000)
    graph, (pairs,) = split_links(problem.graph, [count], rng)
    return (problem, None, "") if pairs.linked.all() else (replace(problem, graph=graph), pairs, "")


def _divide(pairs: Pairs, share: float, rng: np.random.Generator) -> tuple[Pairs | None, Pairs]:
    """A share of the links and of the other pairs for choosing, and the rest for scoring."""
    choosing = np.zeros(len(pairs.linked), bool)
    for kind in pairs.linked, ~pairs.linked:
        choosing[rng.permutation(np.flatnonzero(kind))[: int(share * kind.sum())]] = True
    if not pairs.linked[choosing].any():
        return None, pairs
    first, second = (Pairs(pairs.nodes[part], pairs.linked[part]) for part in (choosing, ~choosing))
    return first, second
