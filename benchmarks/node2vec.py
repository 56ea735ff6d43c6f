"""node2vec beside PecanPy on Cora, with the paper's settings and one thread each.

PECANPY_PYTHON names a Python that has PecanPy 2.0.9, which pins an older NumPy. Times are CPU
seconds for the walks and the training, after compiling. Both sets of vectors are scored alike.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

import hyperbranch as hb
from benchmarks.common import HERE, data_file, network, print_table, remembered
from hyperbranch.data.splits import split_links
from hyperbranch.metrics.links import auroc
from hyperbranch.models.node2vec import Node2vec, Node2vecSettings
from hyperbranch.models.shallow.joint_graph import JointGraph
from hyperbranch.training.run import Run

P, Q = 1.0, 0.5


def ours(graph: hb.Graph) -> tuple[np.ndarray, float]:
    joint = JointGraph(graph)
    Node2vec(joint, Node2vecSettings(epochs=1, walk_length=2), Run()).fit()
    start, trainer = time.process_time(), Node2vec(joint, Node2vecSettings(p=P, q=Q), Run())
    trainer.fit()
    return trainer.vectors, time.process_time() - start


def pecanpy(graph: hb.Graph) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as folder:
        edges, vectors = Path(folder) / "edges.tsv", Path(folder) / "vectors.npy"
        np.savetxt(edges, graph.edges, "%d", "\t")
        words = [HERE / "peer_node2vec.py", edges, vectors, graph.n_nodes, P, Q]
        seconds = subprocess.check_output([os.environ["PECANPY_PYTHON"], *map(str, words)])
        return np.load(vectors), float(seconds)


def measure(name: str) -> dict[str, str]:
    graph = network("cora")
    graph, (hidden,) = split_links(graph, [graph.n_edges // 10], Run().rng())
    vectors, seconds = {"node2vec": ours, "PecanPy": pecanpy}[name](graph)
    classes = pd.read_csv(data_file("cora", "classes"), sep="\t", dtype=str, index_col="node")
    rows = pd.Index(graph.ids).get_indexer(classes.index)
    splits = StratifiedShuffleSplit(10, train_size=0.2, random_state=0)
    accuracy = cross_val_score(
        LogisticRegression(max_iter=1000), vectors[rows], classes["class"], cv=splits
    )
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return {
        "Cora": name,
        "accuracy": f"{accuracy.mean():.3f}",
        "AUROC of the cosine": f"{auroc(hidden.linked, np.vecdot(*units[hidden.nodes.T])):.3f}",
        "seconds": f"{seconds:.1f}",
    }


if __name__ == "__main__":
    names = ["node2vec", "PecanPy"] if "PECANPY_PYTHON" in os.environ else ["node2vec"]
    print_table([remembered("node2vec", measure, name) for name in names])
