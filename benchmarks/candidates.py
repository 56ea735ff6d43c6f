"""Whether node2vec and pte earn a place in `auto`: its blend on validation data, with each added.

The same rows choose a blend and score it, which favours the blend that has more to choose from.
"""

import sys
import time
from typing import Any

import hyperbranch as hb
from benchmarks.common import data_file, print_table, remembered
from hyperbranch.models.registry import parse_settings
from hyperbranch.tasks.classes.evaluation import ClassProtocol
from hyperbranch.tasks.classes.task import ClassTask
from hyperbranch.tasks.links.evaluation import LinkProtocol
from hyperbranch.tasks.links.task import LinkTask
from hyperbranch.tasks.members import feasible, fit_member
from hyperbranch.tasks.plan import Plan
from hyperbranch.training.run import Run

TASKS = {"classes": ClassTask(), "links": LinkTask()}
ADDED = {"classes": ["node2vec"], "links": ["node2vec", "pte"]}
SETS = {"classes": ["cora", "airport"], "links": ["cora"]}


def training_problem(task: str, dataset: str) -> Any:
    """Without the test rows. Features are left out too, as neither method reads them."""
    graph = hb.read_graph(data_file(dataset, "edges"), nodes=data_file(dataset, "nodes"))
    if task == "classes":
        return ClassProtocol.read(graph, classes=data_file(dataset, "classes")).whole
    return LinkProtocol.read(graph).split(0)[0]


def measure(task: str, dataset: str) -> dict[str, str]:
    run, plan = Run(jobs=1), Plan.of(TASKS[task].lineup, "auto", {})
    holdout = TASKS[task].split(training_problem(task, dataset), plan, run)
    usual = feasible(task, plan.members, holdout.training)
    models, seconds = {}, {}
    for name, settings in (usual | {n: parse_settings(task, n, {}) for n in ADDED[task]}).items():
        start = time.process_time()
        models[name] = fit_member(task, name, holdout.training, settings, run).model
        seconds[name] = time.process_time() - start

    def blended(*added: str) -> str:
        members = {name: models[name] for name in (*usual, *added)}
        blend = holdout.choose_blend(members, run)
        metrics = holdout.metrics({name: members[name] for name in blend.members}, blend)
        print(task, dataset, blend, file=sys.stderr)
        figures = " / ".join(f"{metrics[name]:.3f}" for name in holdout.measures)
        return f"{figures} ({sum(seconds[name] for name in added or usual):.0f} s)"

    row = {"task": task, "data": dataset, "held out": f"{holdout.size:,}", "auto": blended()}
    return row | {f"with {name}": blended(name) for name in ADDED[task]}


if __name__ == "__main__":
    cells = [(task, dataset) for task in SETS for dataset in SETS[task]]
    print_table([remembered("candidates", measure, *cell) for cell in cells])
