import os
import time

import networkx as nx
import numpy as np
import psutil
import pytest

import hyperbranch as hb

LAUNCH = "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
ONE_STEP = """
import torch
from hyperbranch.runtime import workers

with workers.joined("cpu"):
    tables = torch.nn.ModuleList(torch.nn.Embedding(3, 1, sparse=each) for each in (False, True))
    torch.nn.init.constant_(tables[0].weight, workers.rank())
    workers.share_first(tables.parameters())
    sum(table(torch.tensor([workers.rank(), 2])).sum() for table in tables).backward()
    workers.average_gradients(tables)
    found = tables[0].weight, *(table.weight.grad.to_dense() for table in tables)
    print(" ".join(str(each.flatten().tolist()) for each in found))
"""


@pytest.fixture
def torchrun(start, inputs, tmp_path):
    def run(task, options, restarts=0, given=None):
        launch = [*LAUNCH, f"--max-restarts={restarts}", "-m", "hyperbranch"]
        fit = ["fit", *(given or inputs[task]), *options.split(), "-o", tmp_path / "model.hb"]
        return start("torch.distributed.run", *launch, *fit, env=os.environ | LOOPBACK)

    return run


@pytest.mark.slow
def test_job_resumes_after_a_lost_worker_and_one_rank_saves(torchrun, tmp_path):
    job = torchrun(
        "classes",
        "--method khgcn --set batch_size=16 --set epochs=15 --checkpoint-every 0",
        restarts=1,
    )
    while job.poll() is None and not list(tmp_path.glob("*/fit*.ckpt")):
        time.sleep(0.02)
    psutil.Process(job.pid).children()[-1].kill()
    told = job.communicate()[1]
    assert (job.returncode, told.count("Resuming"), told.count("Saved")) == (0, 1, 1), told
    assert hb.load(tmp_path / "model.hb").scores["accuracy"][0] > 0.85


@pytest.mark.slow
def test_khime_trains_on_two_workers(torchrun, tmp_path):
    job = torchrun("labels", "--method khime --set epochs=8")
    told = job.communicate()[1]
    assert job.returncode == 0, told
    assert hb.load(tmp_path / "model.hb").scores["fmax"][0] > 0.7


@pytest.mark.slow
def test_two_workers_learn_and_score_the_links_that_one_does(torchrun, tmp_path):
    edges = tmp_path / "edges.txt"  # its nodes fill four groups, and several blocks of validation
    nx.write_edgelist(nx.powerlaw_cluster_graph(1800, 4, 0.5, seed=0), edges, data=False)
    job = torchrun("links", "--method khgcn --set epochs=4", given=["links", edges])
    alone = hb.LinkPredictor("khgcn", settings={"epochs": 4}, jobs=1).fit(edges)
    told = job.communicate()[1]
    assert job.returncode == 0, told
    both = hb.load(tmp_path / "model.hb"), alone
    np.testing.assert_allclose(
        *(model.fitted.members[0].model.curves()["loss"] for model in both), rtol=1e-4
    )
    np.testing.assert_allclose(*(model.scores[["auroc", "mrr"]] for model in both), atol=0.005)


@pytest.mark.slow
def test_workers_start_alike_and_average_dense_and_sparse_gradients(start, tmp_path):
    (script := tmp_path / "step.py").write_text(ONE_STEP)
    job = start("torch.distributed.run", *LAUNCH, script, env=os.environ | LOOPBACK)
    printed, told = job.communicate()
    assert (job.returncode, "Warning" in told) == (0, False), told
    assert printed.count("[0.0, 0.0, 0.0] [0.5, 0.5, 1.0] [0.5, 0.5, 1.0]") == 2


def test_method_that_cannot_be_spread_says_so(monkeypatch):
    monkeypatch.setattr("hyperbranch.runtime.workers._count", 2)
    with pytest.raises(hb.InputError, match="rhime cannot be spread"):
        hb.LinkPredictor("rhime")
