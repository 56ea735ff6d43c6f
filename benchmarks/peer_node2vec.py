"""Run by `benchmarks.node2vec` in PecanPy's Python. Saves the vectors, and prints CPU seconds."""

import os
import sys
import time

os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from pecanpy.pecanpy import SparseOTF

edges, output, n_nodes, p, q, seed = sys.argv[1:]
graph = SparseOTF(p=float(p), q=float(q), workers=1, random_state=int(seed))
graph.read_edg(edges, weighted=False, directed=False)


def timed(**settings: int) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return graph.embed(dim=128, window_size=10, **settings), time.process_time() - start


# PecanPy compiles anew in each call, so the time of a call with next to no work is taken off.
timed(num_walks=1, walk_length=2)
_, compiling = timed(num_walks=1, walk_length=2)
found, seconds = timed(num_walks=10, walk_length=80)
vectors = np.zeros((int(n_nodes), 128), np.float32)
vectors[np.array(graph.nodes, int)] = found
np.save(output, vectors)
print(seconds - compiling)
