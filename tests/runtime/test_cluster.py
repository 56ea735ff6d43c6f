import json
import subprocess
import threading
import time

import networkx as nx
import pandas as pd
import psutil
import pytest
from distributed import Client

import hyperbranch as hb
from hyperbranch.ricci import adjacency
from hyperbranch.runtime.parallel import count_jobs, spread

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def client(start, tmp_path):
    """A real scheduler with two workers."""
    found, quiet = (
        tmp_path / "scheduler.json",
        {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL},
    )
    scheduler = start(
        "dask", "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", found, **quiet
    )
    while scheduler.poll() is None and not (
        found.exists() and found.read_text().rstrip().endswith("}")
    ):
        time.sleep(0.1)
    address = json.loads(found.read_text())["address"]
    for _ in range(2):
        start(
            "dask",
            "worker",
            address,
            *LOOPBACK,
            "--nthreads",
            "1",
            "--no-nanny",
            "--local-directory",
            tmp_path,
            **quiet,
        )
    with Client(address, set_as_default=False) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.mark.slow
def test_worker_uses_its_own_threads_and_must_have_our_release(client):
    assert list(spread(lambda _, jobs: count_jobs(jobs), None, [64], cluster=client)) == [1]
    for spoil, fault in [
        ("import hyperbranch; hyperbranch.__version__ = '0.0.1'", "has release 0.0.1 of"),
        ("import sys; sys.modules['hyperbranch'] = None", "cannot import"),
    ]:
        client.run(exec, spoil, {})
        with pytest.raises(hb.InputError, match=f"worker at .* {fault} hyperbranch"):
            hb.curvature([("a", "b")], cluster=client)


@pytest.mark.slow
def test_cluster_gives_the_local_results(client, cli, inputs, fit):
    address, edges = client.scheduler.address, inputs["links"][1]
    assert cli("curvature", edges, "--cluster", address).out == cli("curvature", edges).out != ""
    options = {"methods": "rhime,poincare", "settings": {"epochs": 5}, "seeds": 2, "jobs": 1}
    runs = (
        hb.evaluate("links", edges, cluster=each, **options).drop(columns="seconds")
        for each in (client, None)
    )
    pd.testing.assert_frame_equal(*runs)
    assert (
        fit("links", "rhime", tune=5, cluster=address).config
        == fit("links", "rhime", tune=5).config
    )


@pytest.mark.slow
def test_auto_of_every_task_takes_a_client_and_gives_the_local_results(client, fit):
    for task in "classes", "links", "labels":
        here, there = (fit(task, settings={"epochs": 2}, cluster=each) for each in (None, client))
        pd.testing.assert_frame_equal(here.predict(top=2), there.predict(top=2))
    edges = [(f"T{at}", f"T{at // 4}", f"kind {at // 4} sort {at}") for at in range(1, 120)]
    here, there = (
        hb.ParentPredictor(settings={"steps": 20, "rounds": 5}, cluster=each).fit(edges)
        for each in (None, client)
    )
    pd.testing.assert_frame_equal(here.scores, there.scores)


@pytest.mark.slow
def test_worker_killed_in_mid_run_changes_nothing(client, monkeypatch):
    monkeypatch.setattr(adjacency, "BLOCK_WORK", 1e5)
    graph = hb.Graph.from_networkx(nx.powerlaw_cluster_graph(2000, 8, 0.5, seed=0))
    victim, killed = min(client.run(lambda: psutil.Process().pid).values()), threading.Event()

    def kill_when_busy():
        while not all(client.processing().values()):
            time.sleep(0.01)
        psutil.Process(victim).kill()
        killed.set()

    threading.Thread(target=kill_when_busy, daemon=True).start()
    pd.testing.assert_frame_equal(hb.curvature(graph, cluster=client), hb.curvature(graph))
    assert killed.is_set()
