"""Ricci flow's communities beside Louvain's, by the adjusted Rand index with known groups."""

import networkx as nx
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hyperbranch as hb
from benchmarks.common import data_file, print_table


def known_groups() -> dict[str, tuple[nx.Graph, dict]]:
    planted = nx.planted_partition_graph(6, 50, 0.3, 0.015, seed=0)
    karate = nx.karate_club_graph()
    lfr = nx.LFR_benchmark_graph(
        1000, 2.5, 1.5, 0.2, average_degree=15, max_degree=50, min_community=30, seed=0
    )
    lfr.remove_edges_from(nx.selfloop_edges(lfr))
    classes = pd.read_csv(data_file("cora", "classes"), sep="\t", dtype=str)
    return {
        "planted, 6 groups of 50": (planted, {node: node // 50 for node in planted}),
        "karate club": (karate, dict(karate.nodes(data="club"))),
        "Cora": (
            hb.read_graph(data_file("cora", "edges")).to_networkx(),
            dict(classes[["node", "class"]].values),
        ),
        "LFR, 1,000 nodes, μ = 0.2": (
            lfr,
            {n: min(group) for n, group in lfr.nodes(data="community")},
        ),
    }


def agreement(truth: dict, found: dict) -> str:
    known = [node for node in found if node in truth]
    return f"{adjusted_rand_score([truth[n] for n in known], [found[n] for n in known]):.3f}"


if __name__ == "__main__":
    rows = []
    for name, (graph, truth) in known_groups().items():
        ours = dict(hb.communities(hb.Graph.from_networkx(graph)).values)
        parts = nx.community.louvain_communities(graph, weight=None, seed=0)
        louvain = {node: number for number, part in enumerate(parts) for node in part}
        rows.append(
            {
                "network": name,
                "Ricci flow": agreement(truth, ours),
                "Louvain": agreement(truth, louvain),
            }
        )
    print_table(rows)
