"""Where khime's geometry earns its place. It scores annotations held out of the training files."""

import sys

import hyperbranch as hb
from benchmarks.common import labelling, mean_and_deviation, network, print_table, remembered

SETS = ["gene-pathway", "dblp"]
CENTRE = {"space": "lorentz", "dim": 32, "branches": 4, "curvature_weight": 4.0, "layers": 0}
VARIANTS = [
    *(CENTRE | {"space": s, "dim": d} for d in (2, 5, 10, 32) for s in ("lorentz", "euclidean")),
    *(CENTRE | {"branches": branches} for branches in (1, 2, 8)),
    CENTRE | {"curvature_weight": 0.0},
    CENTRE | {"layers": 1},
]
EPOCHS = 15


def measure(dataset: str, *values: object) -> dict[str, list[float]]:
    graph, settings = network(dataset), dict(zip(CENTRE, values, strict=True), epochs=EPOCHS)
    fits = [hb.LabelPredictor("khime", settings=settings, seed=seed, jobs=1) for seed in range(3)]
    scores = [model.fit(graph, **labelling(dataset)).scores.iloc[0] for model in fits]
    return {name: [row[name] for row in scores] for name in ("mrr", "fmax")}


if __name__ == "__main__":
    print_table(
        [
            variant
            | {
                f"{dataset} {metric}": mean_and_deviation(values)
                for dataset in sys.argv[1:] or SETS
                for metric, values in remembered(
                    "geometry", measure, dataset, *variant.values()
                ).items()
            }
            for variant in VARIANTS
        ]
    )
