"""Each algorithm's communities beside NetworkX's Louvain, against known groups.

A cell has the adjusted Rand index, and in brackets the modularity, as means over the seeds.
"""

import sys
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hyperbranch as hb
from benchmarks.common import DATA, data_file, print_table

SEEDS = range(3)
MOST_EDGES_FOR_FLOW = 10_000


def known_groups() -> Iterator[tuple[str, hb.Graph, dict]]:
    def groups(dataset: str, stem: str = "classes") -> dict:
        table = pd.read_csv(data_file(dataset, stem), sep="\t", dtype=str)
        return dict(table[["node", "class"]].to_numpy())

    yeast, complexes = DATA / "yeast", groups("yeast", "complexes")
    yield "Krogan", hb.read_graph(yeast / "Krogan-2006.txt.gz"), complexes
    for name in "Cora", "PubMed", "Airport":
        yield name, hb.read_graph(data_file(name.lower(), "edges")), groups(name.lower())
    for name in "Costanzo-2016", "Hu-2007":
        yield name.split("-")[0], hb.read_graph(yeast / f"{name}.txt.gz"), complexes
    karate = nx.karate_club_graph()
    yield "karate club", hb.read_graph(karate), dict(karate.nodes(data="club"))
    lfr = nx.LFR_benchmark_graph(
        1000, 2.5, 1.5, 0.35, average_degree=15, max_degree=50, min_community=20, seed=0
    )
    firsts = {node: min(group) for node, group in lfr.nodes(data="community")}
    yield "LFR, μ = 0.35", hb.read_graph(lfr), firsts
    planted = nx.planted_partition_graph(4, 250, 0.02, 0.002, seed=0)
    yield "4 sparse planted groups", hb.read_graph(planted), {n: n // 250 for n in planted}
    # The rule that picks the algorithm was fixed before this network was tried.
    string = hb.read_graph(yeast / "4932.protein.physical.links.v12.0.txt.gz", min_weight=700)
    yield "STRING from 700", string, {f"4932.{gene}": each for gene, each in complexes.items()}


def cell(plain: nx.Graph, truth: dict, partitions: list[list[set]]) -> str:
    def agreement(parts: list[set]) -> float:
        known = [(truth[n], number) for number, part in enumerate(parts) for n in part & set(truth)]
        return adjusted_rand_score(*zip(*known, strict=True))

    modularity = np.mean([nx.community.modularity(plain, parts, None) for parts in partitions])
    return f"{np.mean([agreement(parts) for parts in partitions]):.3f} ({modularity:.3f})"


def row(name: str, graph: hb.Graph, truth: dict) -> dict[str, str]:
    def ours(algorithm: str, seeds: range) -> str:
        tables = [hb.communities(graph, algorithm=algorithm, seed=seed) for seed in seeds]
        return cell(plain, truth, [[*t.groupby("community")["node"].agg(set)] for t in tables])

    plain = graph.to_networkx()
    cells = {algorithm: ours(algorithm, SEEDS) for algorithm in ("curvature", "modularity")}
    default = hb.communities(graph).attrs["algorithm"]
    cells[default] = f"**{cells[default]}**"
    louvain = [nx.community.louvain_communities(plain, None, seed=seed) for seed in SEEDS]
    return {
        "network": name,
        "transitivity": f"{nx.transitivity(plain):.2f}",
        **cells,
        "flow": ours("flow", range(1)) if graph.n_edges <= MOST_EDGES_FOR_FLOW else "",
        "NetworkX's Louvain": cell(plain, truth, louvain),
    }


if __name__ == "__main__":
    rows = []
    for network in known_groups():
        rows.append(row(*network))
        print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    print_table(rows)
