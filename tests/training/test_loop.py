import numpy as np
import pytest
import torch
from torch import nn

from hyperbranch import InputError
from hyperbranch.io.checkpoints import Checkpoints
from hyperbranch.nn.linear import Linear
from hyperbranch.training.loop import Learner, seeded, train, weights_of
from hyperbranch.training.optimiser import Optimiser
from hyperbranch.training.run import Run
from hyperbranch.training.settings import TrainingSettings


class Regression(Learner):
    """Has all that a checkpoint must bring back: dropout, drawn noise, dense and sparse moments."""

    def __init__(self, scores=None, stop_at=None):
        super().__init__()
        self.table = nn.Embedding(40, 3, sparse=True)
        self.head = Linear(3, 1, dropout=0.1)
        self.scores, self.stop_at, self.steps, self.history = scores, stop_at, 0, []

    def batches(self, rng):
        return np.array_split(rng.permutation(40), 4)

    def forward(self, batch, rng):
        self.steps += 1
        if self.steps == self.stop_at:
            raise KeyboardInterrupt
        wanted = torch.tensor(batch % 2 + rng.normal(0, 0.01, len(batch)))
        return (self.head(self.table(torch.tensor(batch)))[:, 0] - wanted).square().mean()

    def validate(self):
        self.history.append(weights_of(self))
        return self.scores and self.scores[len(self.history) - 1]

    def schedule(self, done):
        return 1 - done


def fit(run=None, settings=None, **options):
    run = run or Run()
    with seeded(run):
        learner = Regression(**options)
    return learner, train(learner, TrainingSettings(**{"epochs": 6} | (settings or {})), run)


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_loss_falls():
    _, curves = fit(settings={"epochs": 60, "learning_rate": 0.05})
    assert len(curves["loss"]) == 60
    assert curves["loss"][-1] < curves["loss"][0] / 5


def test_learning_rate_follows_the_learners_schedule(monkeypatch):
    monkeypatch.setattr(Regression, "schedule", lambda self, done: float(done < 0.5))
    history = fit()[0].history
    assert not same(history[1], history[2])
    assert same(history[2], history[5])


def test_patience_stops_training_and_the_best_epoch_is_kept():
    learner, curves = fit(settings={"patience": 2}, scores=[0.1, 0.5, 0.4, 0.5, 0.9, 0.9])
    assert curves["validation score"] == [0.1, 0.5, 0.4, 0.5]
    assert same(weights_of(learner), learner.history[1])
    assert not same(weights_of(learner), learner.history[3])


def test_seed_decides_the_result_and_the_callers_generator_is_left_alone():
    before = torch.get_rng_state()
    first, again, other = (weights_of(fit(Run(seed))[0]) for seed in (1, 1, 2))
    assert same(first, again)
    assert not same(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("stop_at", [1, 5, 11, 24])
def test_resumed_run_equals_an_uninterrupted_one(tmp_path, stop_at):
    def run(resume):
        return Run(checkpoints=Checkpoints(tmp_path, dict, every=0, resume=resume))

    with pytest.raises(KeyboardInterrupt):
        fit(run(resume=False), stop_at=stop_at)
    resumed, curves = fit(run(resume=True))
    whole, whole_curves = fit()
    assert resumed.steps == 25 - stop_at
    assert curves == whole_curves
    assert same(weights_of(resumed), weights_of(whole))


def test_a_checkpoint_from_beyond_the_last_epoch_is_trained_again(tmp_path, caplog):
    def run(resume):
        return Run(checkpoints=Checkpoints(tmp_path, dict, every=0, resume=resume))

    with pytest.raises(KeyboardInterrupt):
        fit(run(resume=False), stop_at=19)
    resumed, _ = fit(run(resume=True), {"epochs": 3})
    assert same(weights_of(resumed), weights_of(fit(settings={"epochs": 3})[0]))
    assert "That part is done again" in caplog.text


def test_divergence_names_the_mend():
    with pytest.raises(InputError, match="smaller learning_rate"):
        fit(settings={"learning_rate": 1e30})


@pytest.mark.parametrize("sparse", [False, True])
def test_steps_are_those_of_pytorchs_own_optimiser(sparse):
    ours, theirs = (nn.Embedding.from_pretrained(torch.eye(4), False, sparse=sparse) for _ in "ab")
    optimiser = Optimiser(ours, [{"params": [ours.weight], "lr": 0.2}], 0.01, 0.0)
    optimiser.scale_rate(0.5)
    oracle = (torch.optim.SparseAdam if sparse else torch.optim.Adam)([theirs.weight], 0.1)
    for rows in torch.tensor([[0, 2, 2], [1, 2, 0], [1, 1, 1]]):
        for table, each in (ours, optimiser), (theirs, oracle):
            table(rows).sin().sum().backward()
            each.step()
        oracle.zero_grad()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_weight_decay_reaches_the_sparse_rows_that_a_step_uses():
    table = nn.Embedding(3, 2, sparse=True)
    before = table.weight.detach().clone()
    optimiser = Optimiser(table, [{"params": [table.weight]}], 0.01, 0.1)
    (0 * table(torch.tensor([0, 2, 2]))).sum().backward()
    optimiser.step()
    used = torch.tensor([[1], [0], [1]])
    torch.testing.assert_close(table.weight, before - 0.01 * before.sign() * used)
