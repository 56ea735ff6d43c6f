"""Deep κHGCN for classes: what depth gains, and whether either kind of curvature adds to it.

python -m benchmarks.depth [DATA…]. The figures are on the test split.
"""

import sys
import time
from functools import cache

import hyperbranch as hb
from benchmarks.common import data_file, mean_and_deviation, network, print_table, remembered
from hyperbranch.tasks.classes.evaluation import ClassProtocol

SETS = {"minesweeper": ("auroc", 6, 1), "airport": ("accuracy", 3, 3)}
"""Each set's measure, its residual layers, and its seeds."""
NO_EDGE_CURVATURE, FLAT = {"aggregation": "attention"}, {"space": "euclidean"}
ABLATIONS = {
    "κHGCN": {},
    "no edge curvature": NO_EDGE_CURVATURE,
    "flat space": FLAT,
    "neither curvature": NO_EDGE_CURVATURE | FLAT,
}


@cache
def protocol(dataset: str) -> ClassProtocol:
    return ClassProtocol.read(network(dataset), classes=data_file(dataset, "classes"))


def measure(dataset: str, layers: int, ablation: str, seed: int) -> dict[str, float]:
    """With 0 layers, the plain network of the default settings."""
    settings = ({"residual": True, "layers": layers} if layers else {}) | ABLATIONS[ablation]
    model, start = (
        hb.NodeClassifier("khgcn", settings=settings, seed=seed, jobs=1),
        time.process_time(),
    )
    found = protocol(dataset).measure(model) | {"seconds": time.process_time() - start}
    print(dataset, layers, ablation, seed, found, file=sys.stderr)
    return found


def row(dataset: str, layers: int, ablation: str) -> dict[str, str]:
    name, _, seeds = SETS[dataset]
    runs = [remembered("depth", measure, dataset, layers, ablation, seed) for seed in range(seeds)]
    return {
        dataset: ablation,
        "residual layers": str(layers or "none"),
        name: mean_and_deviation([run[name] for run in runs]),
        "CPU seconds": f"{min(run['seconds'] for run in runs):.0f}",
    }


if __name__ == "__main__":
    for dataset in sys.argv[1:] or SETS:
        depth = SETS[dataset][1]
        print_table([row(dataset, 0, "κHGCN"), *(row(dataset, depth, name) for name in ABLATIONS)])
