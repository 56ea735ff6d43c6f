"""Curvature's speed and memory, beside GraphRicciCurvature and POT, and the approximations' errors.

GRC_PYTHON names a Python that has GraphRicciCurvature 0.6.1. Without it, those rows are left out.
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import ot
from scipy.stats import spearmanr

import hyperbranch as hb
from benchmarks.common import DATA, HERE, command, data_file, print_table, seconds

ENRON, BLOGS = DATA / "hubs" / "email-Enron.txt.gz", DATA / "hubs" / "BlogCatalog-edges.csv.gz"


def peer_seconds(graph: hb.Graph, steps: int) -> float:
    with tempfile.NamedTemporaryFile() as edges:
        np.savetxt(edges.name, graph.edges, "%d")
        words = [os.environ["GRC_PYTHON"], HERE / "peer_curvature.py", edges.name, str(steps)]
        return float(subprocess.check_output(words).split()[-1])


def pot_seconds(graph: hb.Graph, sample: int = 1500) -> float:
    """One linear programme an edge, with its costs from sparse products, scaled to all edges."""
    adjacency = graph.adjacency

    def solve(u: int, v: int) -> float:
        sides = [np.append(adjacency[[end]].indices, end) for end in (u, v)]
        left, right = adjacency[sides[0]], adjacency[sides[1]]
        costs = np.where((left @ right.T).toarray() > 0, 2.0, 3.0)
        costs[left[:, sides[1]].toarray() > 0] = 1
        costs[sides[0][:, None] == sides[1]] = 0
        masses = [np.append(np.full(len(side) - 1, 0.5 / (len(side) - 1)), 0.5) for side in sides]
        return 1 - ot.emd2(*masses, costs)

    edges = np.random.default_rng(0).choice(graph.edges, sample, replace=False)
    return seconds(lambda: [solve(u, v) for u, v in edges]) * graph.n_edges / sample


def speeds(graphs: dict[str, hb.Graph]) -> list[dict[str, str]]:
    def ours(name: str, jobs: int = 1) -> float:
        return seconds(
            partial(hb.curvature, graphs[name], jobs=jobs), 2 if name == "email-Enron" else 9
        )

    rows = []
    if "GRC_PYTHON" in os.environ:
        for name in "cora", "airport":
            rows.append((name, ours(name), "GraphRicciCurvature", peer_seconds(graphs[name], 0)))
        flow = seconds(partial(hb.ricci_flow, graphs["cora"], steps=10, jobs=1), 2)
        rows.append(
            (
                "cora, 10 steps of flow",
                flow,
                "GraphRicciCurvature",
                peer_seconds(graphs["cora"], 10),
            )
        )
    alone = ours("email-Enron")
    rows.append(("email-Enron", alone, "a POT solve an edge", pot_seconds(graphs["email-Enron"])))
    rows.append(("email-Enron, two cores", ours("email-Enron", 2), "one core", alone))
    return [
        {
            "work": work,
            "seconds": f"{own:.3g}",
            "against": peer,
            "its seconds": f"{theirs:.3g}",
            "lead": f"{theirs / own:,.1f}×",
        }
        for work, own, peer, theirs in rows
    ]


def processes(folder: Path) -> list[dict[str, str]]:
    files = {"cora": data_file("cora", "edges"), "email-Enron": ENRON, "BlogCatalog": BLOGS}
    for leaves in 100_000, 1_000_000:
        files[f"a star of {leaves:,} leaves"] = path = folder / f"{leaves}.tsv"
        path.write_text("".join(f"hub\t{leaf}\n" for leaf in range(leaves)))
    costs = {
        name: command("curvature", path, "-o", folder / "out.tsv") for name, path in files.items()
    }
    return [
        {"network": n, "seconds": f"{s:.1f}", "GB": f"{gb:.2f}"} for n, (s, gb) in costs.items()
    ]


def approximations(name: str, graph: hb.Graph) -> list[dict[str, str]]:
    rows = []
    for method in "ollivier", "sinkhorn", "jaccard", "forman", "balanced-forman":
        work = partial(hb.curvature, graph, method=method, jobs=1)
        exact = hb.curvature(graph, alpha=0 if method == "jaccard" else 0.5)["curvature"]
        found = work()["curvature"]
        error = "another scale" if "forman" in method else f"{(found - exact).abs().mean():.2g}"
        rows.append(
            {
                "network": name,
                "method": method,
                "seconds": f"{seconds(work):.2g}",
                "mean error": error,
                "rank correlation": f"{spearmanr(found, exact).statistic:.3f}",
            }
        )
    return rows


if __name__ == "__main__":
    graphs = {name: hb.read_graph(data_file(name, "edges")) for name in ("cora", "airport")}
    print_table([row for name in graphs for row in approximations(name, graphs[name])])
    print_table(speeds(graphs | {"email-Enron": hb.read_graph(ENRON)}))
    with tempfile.TemporaryDirectory() as folder:
        print_table(processes(Path(folder)))
