"""Against PyTorch Geometric: an epoch's time, and on Cora the accuracy of our gcn and gat.

python -m benchmarks.pyg [DEVICE]. On a GPU it also times a million edges.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv

import hyperbranch as hb
from benchmarks.common import data_file, mean_and_deviation, network, print_table, seconds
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
USUAL = {
    "dim": 16,
    "dropout": 0.5,
    "edge_dropout": 0,
    "weight_decay": 5e-4,
    "scaling": "sum",
    "epochs": 200,
}
GCN, GAT = partial(GCNConv, cached=True), partial(GATConv, heads=4)


class Peer(torch.nn.Module):
    """Layers of 16 dimensions and a linear decoder, as ours have, on dense features."""

    def __init__(
        self, protocol: ClassProtocol, kind: partial, layers: int, dropout: float, device: str
    ) -> None:
        super().__init__()
        graph, self.known, self.dropout = protocol.graph, protocol.known, dropout
        x = scaled(graph.features, "sum")
        self.x = torch.tensor(x if isinstance(x, np.ndarray) else x.toarray(), device=device)
        self.edges = torch.tensor(np.array(graph.adjacency.nonzero()), device=device).long()
        self.y = torch.tensor(self.known.classes, device=device)
        self.activation = functional.elu if kind is GAT else functional.relu
        sizes = [self.x.shape[1], 16][:layers]
        self.layers = torch.nn.ModuleList(kind(size, 4 if kind is GAT else 16) for size in sizes)
        self.decoder = torch.nn.Linear(16, len(self.known.names))
        torch.nn.init.xavier_uniform_(self.decoder.weight)
        self.to(device)

    def forward(self) -> torch.Tensor:
        x = self.x
        for depth, layer in enumerate(self.layers):
            x = layer(self._drop(self.activation(x) if depth else x), self.edges)
        return self.decoder(self._drop(x))

    def fit(self, epochs: int) -> float:
        """The test accuracy of the epoch that validation prefers."""
        adam, known, best = (
            torch.optim.Adam(self.parameters(), 0.01, weight_decay=5e-4),
            self.known,
            (0.0, None),
        )
        for _ in range(epochs):
            adam.zero_grad()
            functional.cross_entropy(self.train()()[known.train], self.y[known.train]).backward()
            adam.step()
            with torch.no_grad():
                right = self.eval()().argmax(1) == self.y
            best = max(
                best,
                (right[known.validation].float().mean().item(), right),
                key=lambda pair: pair[0],
            )
        return best[1][known.test].float().mean().item()

    def _drop(self, x: torch.Tensor) -> torch.Tensor:
        return functional.dropout(x, self.dropout, self.training) if self.dropout else x


def epoch_row(name: str, protocol: ClassProtocol, device: str) -> dict[str, str]:
    """Milliseconds for an epoch with its validation pass: 120 epochs, less 20, over 100."""

    def ours(epochs: int) -> None:
        settings = ONE_LAYER | {"epochs": epochs, "patience": epochs}
        hb.NodeClassifier("khgcn", settings=settings, jobs=1, device=device).fit_problem(
            protocol.whole
        )

    fits = {
        "khgcn": ours,
        "GCNConv": Peer(protocol, GCN, 1, 0, device).fit,
        "GATConv": Peer(protocol, GAT, 1, 0, device).fit,
    }
    times = {}
    for method, fit in fits.items():
        short = seconds(partial(fit, 20), 3)
        times[method] = 10 * (seconds(partial(fit, 120), 2) - short)
    ratio = {"khgcn / GCNConv": f"{times['khgcn'] / times['GCNConv']:.2f}"}
    return {"ms an epoch": name} | {method: f"{ms:.1f}" for method, ms in times.items()} | ratio


def accuracy_row(method: str, kind: partial, cora: ClassProtocol) -> dict[str, str]:
    ours = [
        cora.measure(hb.NodeClassifier(method, settings=USUAL, seed=seed, jobs=1))["accuracy"]
        for seed in range(5)
    ]
    torch.manual_seed(0)
    theirs = [Peer(cora, kind, 2, USUAL["dropout"], "cpu").fit(USUAL["epochs"]) for _ in range(5)]
    return {
        "Cora": method,
        "ours": mean_and_deviation(ours),
        "PyTorch Geometric": mean_and_deviation(theirs),
    }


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
    if device == "cpu":
        print_table(
            [accuracy_row("gcn", GCN, sets["cora"]), accuracy_row("gat", GAT, sets["cora"])]
        )
