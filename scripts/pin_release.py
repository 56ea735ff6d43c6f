"""Write the models and checkpoints that tests/released keeps for one format version.

Run it with that version's release installed: `python scripts/pin_release.py FOLDER`.
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import hyperbranch as hb
from hyperbranch.io.checkpoints import Checkpoints

SMALL = {"epochs": 8, "dim": 4}
SMALL_KHIME = SMALL | {"hidden": 8, "coordinates": 8}
MODELS = {
    "classes": {
        "auto": SMALL,
        "khgcn": SMALL,
        "gcn": SMALL,
        "gat": {"epochs": 8, "dim": 8},
        "mlp": SMALL,
        "boosted": {},
        "logistic": {},
        "label-propagation": {},
    },
    "links": {
        "auto": SMALL,
        "khgcn": SMALL,
        "hyp": SMALL,
        "hime": SMALL,
        "euhime": SMALL,
        "poincare": SMALL,
        "lorentz": SMALL,
        "boosted": {},
        "degree-product": {},
        "resource-allocation": {},
    },
    "labels": {
        "auto": SMALL_KHIME,
        "khime": SMALL_KHIME,
        "hime": SMALL,
        "lorentz": SMALL,
        "frequency": {},
        "vote": {},
        "spectral": {"coordinates": 8},
        "ease": {},
    },
}
INTERRUPTED = {
    "classes-khgcn": (SMALL, 5),
    "links-khgcn": (SMALL, 5),
    "labels-khime": (SMALL_KHIME, 38),
}
"""The settings of each fit that is stopped, and the number of checkpoints that it saves first."""


def write_inputs(folder):
    """60 nodes in three groups, with weights, features, classes and annotations."""
    rng = np.random.default_rng(0)
    group = np.arange(60) % 3
    ids = np.array(["007", "7", "NA", *(f"n{i}" for i in range(3, 60))])
    chance = np.where(group[:, None] == group, 0.35, 0.03)
    source, target = np.nonzero(np.triu(rng.random(chance.shape) < chance, 1))
    weight = rng.integers(1, 5, len(source))
    features = np.eye(3, 5)[group] + rng.normal(0, 0.6, (60, 5))
    taxonomy = [(f"g{g}.{i}", f"g{g}") for g in range(3) for i in range(5)]
    taxonomy += [(f"g{g}", "all") for g in range(3)]
    annotations = [(ids[n], f"g{group[n]}.{i}") for n in range(54) for i in rng.permutation(4)[:3]]
    tables = {
        "edges": pd.DataFrame({"source": ids[source], "target": ids[target], "weight": weight}),
        "features": pd.DataFrame({"node": ids} | {f"f{i}": f for i, f in enumerate(features.T)}),
        "classes": pd.DataFrame(
            {"node": ids, "class": np.array(list("abc"))[group]}
            | {"split": np.repeat(["train", "validation", "test"], [30, 18, 12])}
        ),
        "taxonomy": pd.DataFrame(taxonomy, columns=["child", "parent"]),
        "annotations": pd.DataFrame(annotations, columns=["node", "label"]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, float_format="%.3f")


def fit(inputs, task, method, settings, **options):
    graph = hb.read_graph(
        inputs / "edges.tsv", features=inputs / "features.tsv", weights="strength"
    )
    if task == "classes":
        estimator, tables = hb.NodeClassifier, ["classes"]
    else:
        estimator = hb.LinkPredictor if task == "links" else hb.LabelPredictor
        tables = ["taxonomy", "annotations"]
    model = estimator(method, settings=settings, jobs=1, **options)
    return model.fit(graph, *(inputs / f"{name}.tsv" for name in tables))


def pin(model_file):
    """Write the whole prediction table beside a model file."""
    write(hb.load(model_file).predict(top="all"), model_file.with_suffix(".tsv.gz"))


def write(table, path):
    compression = {"method": "gzip", "mtime": 0}
    table.to_csv(path, sep="\t", index=False, float_format="%.6g", compression=compression)


def interrupt(inputs, folder, task, method, settings, saves):
    """Leave the checkpoints of a fit that was stopped, and the points of one that was not."""
    save, remaining = Checkpoints.save, iter(range(saves))

    def save_or_stop(*arguments):
        if next(remaining, None) is None:
            raise KeyboardInterrupt
        save(*arguments)

    shutil.rmtree(folder, ignore_errors=True)
    with mock.patch.object(Checkpoints, "save", save_or_stop), suppress(KeyboardInterrupt):
        fit(inputs, task, method, settings, checkpoint=folder, checkpoint_every=0)
    (folder / "settings.json").write_text(json.dumps(settings) + "\n")
    write(fit(inputs, task, method, settings).embeddings("tangent"), folder / "points.tsv.gz")


def main(folder):
    inputs, models = folder / "inputs", folder / "models"
    for each in inputs, models:
        each.mkdir(parents=True, exist_ok=True)
    write_inputs(inputs)
    for task, methods in MODELS.items():
        for method, settings in methods.items():
            fit(inputs, task, method, settings).save(models / f"{task}-{method}.hb")
    for model_file in models.glob("*.hb"):
        pin(model_file)
    for name, (settings, saves) in INTERRUPTED.items():
        interrupt(inputs, folder / "checkpoints" / name, *name.split("-"), settings, saves)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
