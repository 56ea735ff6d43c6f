"""Blending, calibrating and cross-fitting, on cases whose true chances are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from hyperbranch.selection.blend import Blend
from hyperbranch.selection.calibration import Calibration
from hyperbranch.selection.cases import (
    average_precision,
    log_likelihood,
    ranking_loss,
    reciprocal_rank,
    softmax_loss,
)
from hyperbranch.selection.choice import FOLDS, Selector


def two_causes(seed, nodes=300):
    """Which cases are true, the two causes of that, and noise."""
    rng = np.random.default_rng(seed)
    first, second, noise = rng.normal(size=(3, nodes, 10))
    return rng.random(first.shape) < expit(1.5 * (first + second) - 3), first, second, noise


@pytest.mark.parametrize("distort", [lambda x: 100 * x + 7, lambda x: x + np.maximum(x + 2, 0)])
def test_calibration_recovers_the_true_chances_and_keeps_the_order(cases_of, distort):
    rng = np.random.default_rng(0)
    log_odds = np.sort(rng.normal(-3, 2, 30_000))
    cases = cases_of((rng.random(30_000) < expit(log_odds)).reshape(10, -1).T)
    scores = distort(log_odds.reshape(10, -1).T.ravel())
    found = Calibration.fit(cases, scores)(distort(log_odds))
    assert np.abs(found - expit(log_odds)).mean() < 0.01
    assert found[-300:].mean() == pytest.approx(expit(log_odds[-300:]).mean(), abs=0.04)
    assert (np.diff(found) > 0).all()


def test_calibration_of_exclusive_cases_finds_the_temperature(cases_of):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 1.5, (2_000, 4))
    cases = cases_of(rng.multinomial(1, softmax(log_odds, axis=1)) > 0, loss=softmax_loss)
    assert Calibration.fit(cases, 5 * log_odds.ravel()).slope == pytest.approx(1 / 5, rel=0.1)


def test_calibration_gives_the_chance_of_an_unrecorded_answer_from_the_held_out_ones(cases_of):
    """Of the missing answers, a third are held out. The others are among the false cases."""
    rng = np.random.default_rng(0)
    scores = rng.normal(-3, 2, (3_000, 10))
    missing = rng.random(scores.shape) < expit(scores)
    held = missing & (rng.random(scores.shape) < 1 / 3)
    found = Calibration.fit(cases_of(held, hidden_per_missing=0.5), scores.ravel())(scores)
    for band in scores < -2, abs(scores + 1) < 1, scores > 0:
        assert found[band & ~held].mean() == pytest.approx(missing[band & ~held].mean(), rel=0.15)


def test_a_few_separable_cases_give_no_certainty(cases_of):
    scores = np.arange(6.0)
    found = Calibration.fit(cases_of(scores[:, None] > 2), scores)(scores)
    assert 0.05 < found[0] < 0.5 < found[-1] < 0.95


def test_blend_joins_members_that_add_and_its_shares_ignore_their_scales(cases_of):
    true, first, second, noise = two_causes(0)
    cases = cases_of(true, {"first": first, "second": 1_000 * second, "noise": noise})
    shares = Selector(cases).blend.shares
    assert shares == pytest.approx({"first": 0.5, "second": 0.5}, abs=0.07)


def test_blend_falls_back_to_its_best_member_where_the_others_add_nothing(cases_of):
    chosen = []
    for seed in range(10):
        true, first, second, noise = two_causes(seed, nodes=90)
        outputs = {"noise": noise, "blurred": first + second + noise[::-1], "best": first + second}
        chosen.append(str(Selector(cases_of(true, outputs)).blend))
    assert chosen.count("best") >= 9


def test_the_loss_tells_a_small_gain_more_often_than_the_reciprocal_rank(cases_of):
    blended = {log_likelihood: 0, reciprocal_rank: 0}
    for seed in range(12):
        true, first, second, noise = two_causes(seed, nodes=150)
        outputs = {"first": first, "faint": second + 2 * noise}
        for measure in blended:
            blend = Selector(cases_of(true, outputs, loss=ranking_loss, measure=measure)).blend
            blended[measure] += len(blend.members) == 2
    assert blended[log_likelihood] > blended[reciprocal_rank]


@pytest.mark.parametrize("fold", range(FOLDS))
def test_scores_of_a_fold_do_not_depend_on_its_own_answers(cases_of, fold):
    true, first, second, noise = two_causes(0, nodes=150)
    cases = cases_of(true, {"first": first, "second": second, "noise": noise})
    own = cases.groups % FOLDS == fold
    spoilt = replace(cases, true=np.where(own, noise.ravel() > 1, cases.true))
    before, after = (Selector(each).select().scores for each in (cases, spoilt))
    np.testing.assert_array_equal(before[own], after[own])
    assert not np.allclose(before[~own], after[~own])


def test_best_of_many_random_members_is_scored_at_chance_and_gives_the_base_rate(cases_of):
    rng, flattered, reported, informative = np.random.default_rng(0), [], [], []
    for _ in range(8):
        true = rng.random((60, 5)) < 0.2
        cases = cases_of(true, {f"m{at}": rng.normal(size=true.shape) for at in range(12)})
        selection = Selector(cases).select()
        chosen = selection.rule.blend(cases.outputs)
        flattered.append(average_precision(cases, chosen).value - true.mean())
        reported.append(average_precision(cases, selection.scores).value - true.mean())
        informative.append(selection.rule.informative)
        if not selection.rule.informative:
            np.testing.assert_allclose(selection.rule.calibration(chosen), true.mean(), atol=0.01)
    assert np.mean(reported) < 0.03 < 0.06 < np.mean(flattered)
    assert sum(informative) <= 1


@pytest.mark.parametrize("n_true", [0, 1, 12])
@pytest.mark.parametrize("kind", [{}, {"loss": ranking_loss, "measure": reciprocal_rank}])
def test_folds_without_a_true_case_give_finite_scores(cases_of, kind, n_true):
    _, first, second, _ = two_causes(0, nodes=60)
    true = np.zeros(first.shape, bool)
    true[FOLDS * np.arange(n_true), 0] = True
    selection = Selector(cases_of(true, {"first": first, "second": second}, **kind)).select()
    assert np.isfinite([selection.scores, selection.log_odds]).all()
    assert expit(selection.log_odds).mean() < 0.1


def test_weights_that_the_user_gave_stand(cases_of):
    _, first, _, noise = two_causes(0, nodes=60)
    true = first == first.max(axis=1, keepdims=True)
    outputs = {"first": first, "noise": noise}
    cases = cases_of(true, outputs, loss=softmax_loss, measure=log_likelihood)
    selection = Selector(cases, Blend.sum_of({"first": 1.0, "noise": 3.0})).select()
    np.testing.assert_allclose(selection.scores, (first + 3 * noise).ravel())


def test_floor_at_the_base_rate_does_not_make_noise_informative(cases_of):
    rng, informative = np.random.default_rng(0), 0
    for _ in range(8):
        true = rng.random((100, 10)) < 0.1
        selector = Selector(cases_of(true, {"noise": rng.normal(size=true.shape)}))
        informative += selector.select(floor=np.full(true.size, logit(0.1))).rule.informative
    assert informative <= 1


def test_probabilities_of_a_blend_ignore_where_its_members_scores_start(cases_of):
    true, first, second, _ = two_causes(0)
    cases = cases_of(true, {"first": first + 100, "second": second - 300})
    rule = Selector(cases).select().rule
    assert rule.calibration(rule.blend(cases.outputs)).mean() == pytest.approx(true.mean(), rel=0.1)


def test_tempered_stack_scores_the_mean_of_the_stack_and_the_sum(cases_of):
    true, first, second, noise = two_causes(0)
    cases = cases_of(true, {"first": first, "second": second}, context=noise.reshape(1, -1))
    stack = Blend.fit(cases, flexible=True)
    tempered, *parts = (
        blend(cases.outputs, cases.context)
        for blend in (stack.tempered(cases), stack, Blend.fit(cases))
    )
    np.testing.assert_allclose(tempered, np.mean(parts, axis=0), atol=1e-4)


@pytest.mark.parametrize("has_context", [False, True])
def test_a_stack_stands_on_a_tie_with_the_best_member_and_a_sum_does_not(cases_of, has_context):
    true, first, second, noise = two_causes(0)
    cases = cases_of(
        true,
        {"first": first, "second": second},
        context=noise.reshape(1, -1) if has_context else None,
        measure=lambda some, _: average_precision(some, np.zeros(len(some.true))),
    )
    assert len(Selector(cases).blend.members) == 1 + has_context
