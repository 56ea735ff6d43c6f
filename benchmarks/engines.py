"""Two workers against one, on the loopback address with a core each.

python -m benchmarks.engines [dask | torchrun [EDGES]]
"""

import os
import sys
import tempfile
from pathlib import Path

from distributed import Client, LocalCluster

import hyperbranch as hb
from benchmarks.common import DATA, command, data_file, network, print_table, seconds
from benchmarks.graphs import write_network
from benchmarks.scale import compile_kernels

EDGES, EPOCHS = 1_000_000, 5


def on_dask(workers: int) -> dict[str, str]:
    """The seconds of each job's better run, since the first pays for imports and compiling."""
    enron, cora = hb.read_graph(DATA / "hubs" / "email-Enron.txt.gz"), network("cora")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        classes, links = (
            kind(cluster=client, jobs=1) for kind in (hb.NodeClassifier, hb.LinkPredictor)
        )
        jobs = {
            "email-Enron's curvature": lambda: hb.curvature(enron, cluster=client),
            "auto, Cora's classes": lambda: classes.fit(cora, data_file("cora", "classes")),
            "auto, PubMed's links": lambda: links.fit(network("pubmed")),
        }
        timings = {name: f"{seconds(job, repeats=2):.1f}" for name, job in jobs.items()}
    return {"Dask workers": str(workers)} | timings


def on_torchrun(workers: int, folder: Path) -> dict[str, str]:
    """khgcn's links as a whole command. An epoch's time is found from a second, shorter fit."""
    launch = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={workers}", "-m"]
    fit = ["hyperbranch", "fit", "links", folder / "edges.tsv", "--method=khgcn", "--jobs=1"]
    fit += ["-o", model := folder / "model.hb"]
    short, whole = (
        command(*launch, *fit, f"--set=epochs={epochs}", module="torch.distributed.run")[0]
        for epochs in (1, EPOCHS)
    )
    return {
        "torchrun workers": str(workers),
        f"seconds with {EPOCHS} epochs": f"{whole:.1f}",
        "seconds an epoch": f"{(whole - short) / (EPOCHS - 1):.2f}",
        "auroc": f"{hb.load(model).scores['auroc'].iloc[0]:.3f}",
    }


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    if "torchrun" not in sys.argv:
        print_table([on_dask(workers) for workers in (1, 2)])
    if "dask" not in sys.argv:
        with tempfile.TemporaryDirectory() as name:
            write_network(folder := Path(name), int(sys.argv[2]) if sys.argv[2:] else EDGES)
            compile_kernels(folder)
            print_table([on_torchrun(workers, folder) for workers in (1, 2)])
