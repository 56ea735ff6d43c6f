"""Times GraphRicciCurvature on one core. It pins an old SciPy, so it runs in its own environment.

python peer_curvature.py EDGES STEPS prints the time of curvature, or of so many steps of flow.
"""

import sys
import time

import networkit
import networkx
from GraphRicciCurvature.OllivierRicci import OllivierRicci

if __name__ == "__main__":
    networkit.setNumberOfThreads(1)
    graph, steps = networkx.read_edgelist(sys.argv[1], nodetype=int), int(sys.argv[2])
    start = time.perf_counter()
    peer = OllivierRicci(graph, alpha=0.5, method="OTD", proc=1, verbose="ERROR")
    if steps:
        peer.compute_ricci_flow(iterations=steps, step=0.5, delta=0)
    else:
        peer.compute_ricci_curvature()
    print(time.perf_counter() - start)
