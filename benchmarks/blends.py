"""The blend of `auto` beside its members, over random splits with the sizes of the set's own."""

import sys

import numpy as np
import pandas as pd

import hyperbranch as hb
from benchmarks.common import data_file, network, print_table, remembered

DATASET, SPLITS = "chameleon", 6


def measure(dataset: str, split: int) -> dict[str, float]:
    """Test accuracies. The members are the very models that the blend was chosen from."""
    classes = pd.read_csv(data_file(dataset, "classes"), sep="\t", dtype=str)
    classes["split"] = np.random.default_rng(split).permutation(classes["split"])
    test = classes[classes["split"] == "test"]
    model = hb.NodeClassifier(jobs=1).fit(network(dataset), classes)
    problem, scores = model.fitted.problem, model.fitted.scores
    nodes = pd.Index(problem.graph.ids).get_indexer(test["node"])
    members = {
        name: np.mean(
            problem.names[member.probabilities(problem)[nodes].argmax(1)] == test["class"]
        )
        for name, member in model.fitted.predictors.items()
    }
    (by,) = model.fitted.measures
    predicted = model.predict().set_index("node")["class"]
    found = {
        "the blend": np.mean(predicted[test["node"]].to_numpy() == test["class"]),
        "the member that is best on validation": members[
            max(members, key=lambda name: scores[name][by])
        ],
        "the member that is best on test": max(members.values()),
    }
    print(split, model.fitted.choice, found, members, file=sys.stderr)
    return found


if __name__ == "__main__":
    runs = pd.DataFrame(remembered("blends", measure, DATASET, n) for n in range(SPLITS))
    leads = runs.rsub(runs["the blend"], axis=0)
    print_table(
        [
            {
                DATASET: name,
                "accuracy": f"{runs[name].mean():.3f}",
                "the blend's lead ± its standard error": (
                    f"{leads[name].mean():+.3f} ± {leads[name].sem():.3f}"
                ),
            }
            for name in runs
        ]
    )
