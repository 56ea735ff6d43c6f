"""Two workers against one, for Dask and for torchrun, on the loopback address with a core each."""

import os
import sys
import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster, get_task_stream

import hyperbranch as hb
from benchmarks.common import DATA, command, data_file, network, print_table, seconds
from benchmarks.graphs import power_law
from hyperbranch.tasks.classes.evaluation import ClassProtocol

EPOCHS = 3


def on_dask(workers: int) -> tuple[float, float]:
    """The seconds for email-Enron's curvature, and the share in which a worker did not compute."""
    graph = hb.read_graph(DATA / "hubs" / "email-Enron.txt.gz")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        hb.curvature(graph, cluster=client)
        with get_task_stream(client) as stream:
            total = seconds(lambda: hb.curvature(graph, cluster=client))
    spans = [
        span for task in stream.data for span in task["startstops"] if span["action"] == "compute"
    ]
    return total, 1 - sum(span["stop"] - span["start"] for span in spans) / workers / total


def on_torchrun(workers: int) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "figures"
        launch = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={workers}"]
        command(*launch, "-m", "benchmarks.engines", out, module="torch.distributed.run")
        total, share, accuracy = map(float, out.read_text().split())
    return total, share, accuracy


def as_worker(out: Path) -> None:
    """An epoch on 300,000 edges, its share spent on averaging gradients, and Cora's accuracy."""
    from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

    from hyperbranch.runtime import workers

    waits, replicate = [], workers.replicate

    def timed(group, bucket):
        start = time.perf_counter()
        future = allreduce_hook(group, bucket)
        future.wait()
        waits.append(time.perf_counter() - start)
        return future

    def with_timer(module, device):
        copy = replicate(module, device)
        if copy is not module:
            copy.register_comm_hook(None, timed)
        return copy

    workers.replicate = with_timer
    graph = hb.Graph.from_edges(power_law(300_000))
    with workers.joined("cpu"):

        def fit(epochs: int) -> float:
            waits.clear()
            return seconds(
                lambda: hb.LinkPredictor("khgcn", settings={"epochs": epochs}, jobs=1).fit(graph)
            )

        epoch = (-min(fit(1), fit(1)) + fit(1 + EPOCHS)) / EPOCHS
        share = sum(waits) / (1 + EPOCHS) / epoch
        cora = ClassProtocol.read(network("cora"), classes=data_file("cora", "classes"))
        models = [
            hb.NodeClassifier("khgcn", settings={"batch_size": 64}, seed=seed, jobs=1)
            for seed in range(3)
        ]
        accuracy = sum(cora.measure(model)["accuracy"] for model in models) / len(models)
        if workers.rank() == 0:
            out.write_text(f"{epoch} {share} {accuracy}")


if __name__ == "__main__" and sys.argv[1:]:
    as_worker(Path(sys.argv[1]))
elif __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dask, torchrun = (
        {count: engine(count) for count in (1, 2)} for engine in (on_dask, on_torchrun)
    )
    print_table(
        [
            {"Dask workers": n, "seconds": f"{s:.1f}", "not computing": f"{share:.0%}"}
            for n, (s, share) in dask.items()
        ]
    )
    print_table(
        [
            {
                "torchrun workers": n,
                "seconds an epoch": f"{s:.1f}",
                "communicating": f"{share:.0%}",
                "Cora's accuracy": f"{accuracy:.3f}",
            }
            for n, (s, share, accuracy) in torchrun.items()
        ]
    )
