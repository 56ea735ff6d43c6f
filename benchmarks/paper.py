"""The κHGCN paper's tables, with its figures in brackets. Name a task or a set for a part of them.

A method without a file in settings/ is tuned first, in 3 trials on validation data, or 2 on PubMed.
"""

import sys
from typing import Any

import tomli_w

import hyperbranch as hb
from benchmarks.common import (
    HERE,
    chosen_settings,
    data_file,
    mean_and_deviation,
    network,
    print_table,
    remembered,
)
from hyperbranch.tasks.links.evaluation import LinkProtocol

COLUMNS = [
    *(("classes", name) for name in ("airport", "pubmed", "cora")),
    *(("links", name) for name in ("disease", "airport", "pubmed", "cora")),
]
PUBLISHED = {
    "euc": (60.9, 48.2, 23.8, 60.9, 92.0, 83.3, 82.5),
    "hyp": (70.2, 68.5, 22.0, 70.2, 94.5, 87.5, 87.6),
    "gcn": (81.4, 78.1, 81.3, 64.7, 89.3, 91.1, 90.4),
    "gat": (81.5, 79.0, 83.0, 69.8, 90.5, 91.2, 93.7),
    "sage": (82.1, 77.4, 77.9, 65.9, 90.4, 86.2, 85.5),
    "sgc": (80.6, 78.9, 81.0, 65.1, 89.8, 94.1, 91.5),
    "curvgn": (84.7, 78.3, 82.0, 80.6, 89.5, 91.6, 72.5),
    "hgcn": (90.6, 80.3, 79.9, 90.8, 96.4, 96.3, 92.9),
    "lgcn": (90.9, 78.8, 83.3, 96.6, 96.0, 96.6, 93.6),
    "khgcn": (92.8, 82.1, 82.5, 96.7, 98.2, 96.7, 95.0),
    "khgcn, Curv": (92.4, 81.2, 82.3, 95.7, 98.0, 96.5, 94.9),
    "khgcn, no κHC": (None,) * 7,
}
VARIANTS = {"khgcn, Curv": {"aggregation": "curv"}, "khgcn, no κHC": {"homophily": 0.0}}
ON_PUBMED = ("gcn", "gat", "hgcn", "lgcn", "khgcn")
TRIALS = 3


def tuned(task: str, dataset: str, method: str) -> dict[str, Any]:
    path = HERE / "settings" / f"{dataset}-{task}-{method}.toml"
    if not path.exists():
        graph, options = (
            network(dataset),
            {"settings": {"dim": 16}, "tune": 2 if dataset == "pubmed" else TRIALS, "jobs": 1},
        )
        if task == "classes":
            model = hb.NodeClassifier(method, **options).fit(graph, data_file(dataset, "classes"))
        else:
            model = hb.LinkPredictor(method, **options).fit_problem(
                LinkProtocol.read(graph).split(0)[0]
            )
        path.write_text(tomli_w.dumps(model.config))
    return chosen_settings(dataset, task, method)


def measure(task: str, dataset: str, row: str) -> dict[str, list[float]]:
    method = row.split(",")[0]
    runs = hb.evaluate(
        task,
        network(dataset),
        methods=method,
        settings=tuned(task, dataset, method) | VARIANTS.get(row, {}),
        classes=data_file(dataset, "classes") if task == "classes" else None,
        seeds=1 if dataset == "pubmed" else 3,
        jobs=1,
    )
    return runs[runs["method"] == method].drop(columns="method").to_dict("list")


def cell(task: str, dataset: str, row: str, published: float | None) -> str:
    skipped = dataset == "pubmed" and row.split(",")[0] not in ON_PUBMED
    ours = "–"
    if not (skipped or (task == "links" and "κHC" in row)):
        values = remembered("paper", measure, task, dataset, row)[
            "accuracy" if task == "classes" else "auroc"
        ]
        ours = mean_and_deviation([100 * value for value in values], 1)
    mark = "†" * ((task, dataset) == ("classes", "airport"))
    return ours if published is None else f"{ours} ({published}{mark})"


if __name__ == "__main__":
    for wanted in "classes", "links":
        columns = {
            at: name
            for at, (task, name) in enumerate(COLUMNS)
            if task == wanted and set(sys.argv[1:]) <= {task, name}
        }
        if columns:
            print_table(
                [
                    {wanted: row}
                    | {name: cell(wanted, name, row, figures[at]) for at, name in columns.items()}
                    for row, figures in PUBLISHED.items()
                ]
            )
    print("† Not comparable: the paper gives F1, on a split whose test and training rows overlap.")
