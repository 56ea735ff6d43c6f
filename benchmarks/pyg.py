"""An epoch's time, beside PyTorch Geometric's layers.

python -m benchmarks.pyg [DEVICE]. The CPU is timed in CPU seconds of one thread. A GPU is timed by
the clock, and on a million edges too.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv

import hyperbranch as hb
from benchmarks.common import data_file, network, print_table
from benchmarks.graphs import power_law
from hyperbranch.models.features import scaled
from hyperbranch.tasks.classes.evaluation import ClassProtocol

ONE_LAYER = {
    "layers": 1,
    "hops": 1,
    "dim": 16,
    "homophily": 0,
    "dropout": 0,
    "edge_dropout": 0,
    "skip": "none",
    "batch_size": 0,
}
PEERS = {
    "GCNConv": partial(GCNConv, out_channels=16, cached=True),
    "GATConv": partial(GATConv, out_channels=4, heads=4),
}
FEW, MANY = 5, 65


class Peer(torch.nn.Module):
    """One layer of 16 dimensions and a linear decoder, as ours has, on dense features."""

    def __init__(self, protocol: ClassProtocol, kind: partial, device: str) -> None:
        super().__init__()
        graph, self.known = protocol.graph, protocol.known
        x = scaled(graph.features, "sum")
        self.x = torch.tensor(x if isinstance(x, np.ndarray) else x.toarray(), device=device)
        self.edges = torch.tensor(np.array(graph.adjacency.nonzero()), device=device).long()
        self.y = torch.tensor(self.known.classes, device=device).long()
        self.layer = kind(self.x.shape[1])
        self.decoder = torch.nn.Linear(16, len(self.known.names))
        self.to(device)

    def forward(self) -> torch.Tensor:
        return self.decoder(self.layer(self.x, self.edges))

    def fit(self, epochs: int) -> list[float]:
        """The validation accuracy of each epoch."""
        adam, scores = torch.optim.Adam(self.parameters(), 0.01, weight_decay=5e-4), []
        train, validation = self.known.train, self.known.validation
        for _ in range(epochs):
            adam.zero_grad()
            functional.cross_entropy(self()[train], self.y[train]).backward()
            adam.step()
            with torch.no_grad():
                scores.append((self().argmax(1) == self.y)[validation].float().mean().item())
        return scores


def epoch_row(name: str, protocol: ClassProtocol, device: str) -> dict[str, str]:
    """Milliseconds for an epoch with its validation pass, from a short fit and a long one."""

    def ours(epochs: int) -> None:
        settings = ONE_LAYER | {"epochs": epochs, "patience": epochs}
        model = hb.NodeClassifier("khgcn", settings=settings, jobs=1, device=device)
        model.fit_problem(protocol.whole)

    fits = {"khgcn": ours} | {peer: Peer(protocol, PEERS[peer], device).fit for peer in PEERS}
    clock, times = time.process_time if device == "cpu" else time.perf_counter, {}
    for method, fit in fits.items():
        ends = []
        for epochs in 1, FEW, MANY:  # the first fit compiles, and computes the curvature
            fit(epochs)
            ends.append(clock())
        short, long = np.diff(ends)
        times[method] = 1000 * (long - short) / (MANY - FEW)
    ratio = {"khgcn / GCNConv": f"{times['khgcn'] / times['GCNConv']:.2f}"}
    return {"ms an epoch": name} | {method: f"{ms:.1f}" for method, ms in times.items()} | ratio


def million_edges() -> ClassProtocol:
    edges, rng = power_law(1_000_000), np.random.default_rng(0)
    nodes = edges.max() + 1
    splits = rng.choice(["train", "validation", "test"], nodes)
    classes = pd.DataFrame(
        {"node": range(nodes), "class": rng.integers(8, size=nodes), "split": splits}
    )
    return ClassProtocol.read(
        hb.Graph.from_edges(edges, features=rng.random((nodes, 128))), classes=classes
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    device = sys.argv[1] if sys.argv[1:] else "cpu"
    sets = {
        name: ClassProtocol.read(network(name), classes=data_file(name, "classes"))
        for name in ("cora", "pubmed")
    }
    if device != "cpu":
        sets["a million edges"] = million_edges()
    print_table([epoch_row(name, protocol, device) for name, protocol in sets.items()])
