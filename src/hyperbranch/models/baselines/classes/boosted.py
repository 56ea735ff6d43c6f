"""`boosted`: gradient-boosted trees on a node's own features."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field
from scipy.special import softmax

from hyperbranch.data.problems import ClassProblem
from hyperbranch.models.baselines.classes.settling import Settling, over_all_classes
from hyperbranch.models.features import condensed
from hyperbranch.models.trees import grow_trees
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_COLUMNS = 64
_MOST_TREES = 3_000


class BoostedClassSettings(Settings):
    rounds: int = Field(300, ge=1)
    """The most. Validation stops sooner."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    leaves: int = Field(31, ge=2)
    leaf_size: int = Field(2, ge=1)

    search: ClassVar = {
        "learning_rate": (0.03, 0.1, 0.2),
        "leaves": (7, 15, 31, 63),
        "leaf_size": (1, 2, 5, 20),
    }


@dataclass(frozen=True, eq=False)
class BoostedClasses(Settling, stored_as="BoostedClasses"):
    settings_class = BoostedClassSettings

    @classmethod
    def obstacle(cls, problem: ClassProblem, settings: BoostedClassSettings) -> str | None:
        return "needs features (--features FILE)" if problem.graph.features is None else None

    @classmethod
    def fit(cls, problem: ClassProblem, settings: BoostedClassSettings, run: Run) -> Self:
        assert problem.graph.features is not None  # see `obstacle`
        table, classes = condensed(problem.graph.features, _COLUMNS, run.seed), problem.classes
        held = problem.validation[np.isin(classes[problem.validation], classes[problem.train])]
        trees = grow_trees(
            table[problem.train],
            classes[problem.train],
            seed=run.seed,
            validation=(table[held], classes[held]) if len(held) else None,
            max_iter=min(settings.rounds, max(_MOST_TREES // len(problem.names), 10)),
            learning_rate=settings.learning_rate,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.leaf_size,
            l2_regularization=1.0,
            n_iter_no_change=20,
        )
        logits = trees.logits(table)
        if logits.shape[1] == 1:
            logits = np.pad(logits, [(0, 0), (1, 0)])
        rounds = len(trees.roots) // len(trees.baseline)
        return cls(over_all_classes(softmax(logits, axis=1), problem), {"rounds": rounds})
