"""Classes and links with no settings. Sets with a taxonomy have test files, and others 85/5/10."""

import sys
import time

import hyperbranch as hb
from benchmarks.common import (
    data_file,
    labelling,
    mean_and_deviation,
    network,
    print_table,
    remembered,
    score,
)

CELLS = [
    *(("classes", name) for name in ("cora", "pubmed", "airport")),
    *(
        ("links", name)
        for name in ("cora", "pubmed", "airport", "disease", "gene-pathway", "dblp", "protein-go")
    ),
]


def measure(task: str, dataset: str) -> dict[str, list[float]]:
    graph, pairs = network(dataset), data_file(dataset, "test-links")
    if pairs is None:
        classes = data_file(dataset, "classes") if task == "classes" else None
        runs = hb.evaluate(task, graph, classes=classes, seeds=1 if dataset == "pubmed" else 3)
        return runs.query("method == 'auto'").drop(columns="method").to_dict("list")
    start = time.perf_counter()
    model = hb.LinkPredictor().fit(graph, **labelling(dataset))
    found = {"seconds": time.perf_counter() - start} | score(
        "links", dataset, model.predict(pairs=pairs)
    )
    return {name: [value] for name, value in found.items()}


if __name__ == "__main__":
    rows = []
    for task, dataset in CELLS:
        if set(sys.argv[1:]) <= {task, dataset}:
            cell = remembered("auto", measure, task, dataset)
            shown = {
                name: mean_and_deviation(cell[name]) if name in cell else ""
                for name in ("accuracy", "auroc", "ap")
            }
            rows.append(
                {"task": task, "data": dataset, **shown, "seconds": f"{max(cell['seconds']):.0f}"}
            )
    print_table(rows)
