"""Whole commands by the clock: beside another release, and on two cores against one.

    python -m benchmarks.speed FOLDER [JOB]...

FOLDER is the other release's `src`. Run this on an idle machine.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import HERE, command, data_file, print_table
from benchmarks.graphs import write_network
from benchmarks.yeast import INPUTS as YEAST

SETUPS = ["other release", "two cores", "one core"]
SKIPPED = {
    "other release": ["larger-links", "larger-classes", "parents", "larger-parents"],
    "one core": ["predict", "demo"],
}


def options(dataset: str, *names: str) -> list[str]:
    return [f"--{name}={data_file(dataset, name)}" for name in names]


def jobs(folder: Path) -> dict[str, list[str | Path | None]]:
    """In order, since the prediction takes the model of the job before it."""
    model = folder / "model.hb"
    parents = ["fit", "parents", "-o", model]

    def fit(task: str, dataset: str, *tables: str) -> list[str | Path | None]:
        return ["fit", task, data_file(dataset, "edges"), *options(dataset, *tables), "-o", model]

    return {
        "labels": ["fit", "labels", *YEAST, "-o", model],
        "predict": ["predict", model, "--nodes", folder / "gene.txt"],
        "links": fit("links", "cora", "features"),
        "larger-links": fit("links", "pubmed", "features"),
        "classes": fit("classes", "cora", "features", "classes"),
        "larger-classes": fit("classes", "tolokers", "features", "classes"),
        "parents": [*parents, *options("terms-food", "taxonomy", "terms")],
        "larger-parents": [*parents, *options("terms-mesh", "taxonomy", "terms")],
        "demo": ["demo", "-o", folder / "demo"],
    }


def compile_kernels(folder: Path) -> None:
    """Small fits, so that no timed command but the demo pays for compiling."""
    write_network(folder, 3_000)
    edges, model = folder / "edges.tsv", folder / "small.hb"
    labelling = [f"--{table}={folder / table}.tsv" for table in ("taxonomy", "annotations")]
    for task in ["links", edges], ["labels", edges, *labelling]:
        command("fit", *task, "--set=epochs=1", "-o", model)
        command("predict", model, "--nodes", folder / "nodes.tsv")
    command("curvature", YEAST[0], "-o", folder / "curvature.tsv")


def measure(job: str, sources: dict[str, Path], scratch: Path) -> dict[str, float]:
    """The setups follow each other at once, as a virtual machine's speed drifts over minutes."""
    cores, seconds = sorted(os.sched_getaffinity(0)), {}
    for setup, source in sources.items():
        if job in SKIPPED.get(setup, ()):
            continue
        settings = {"PYTHONPATH": str(source)}
        if job == "demo":
            settings["NUMBA_CACHE_DIR"] = str(scratch / setup / "empty")
        os.sched_setaffinity(0, cores[: 1 if setup == "one core" else 2])
        with patch.dict(os.environ, settings):
            seconds[setup] = command(*jobs(scratch / setup)[job])[0]
        os.sched_setaffinity(0, cores)
        print(setup, job, f"{seconds[setup]:.1f}", file=sys.stderr)
    return seconds


def row(job: str, seconds: dict[str, float]) -> dict[str, str]:
    other, two, one = map(seconds.get, SETUPS)
    ratios = {"against the other": other and other / two, "two against one": one and one / two}
    return (
        {"job": job}
        | {name: f"{seconds[name]:.1f}" if name in seconds else "" for name in SETUPS}
        | {name: f"{value:.1f}×" if value else "" for name, value in ratios.items()}
    )


if __name__ == "__main__":
    sources = dict.fromkeys(SETUPS, HERE.parent / "src") | {SETUPS[0]: Path(sys.argv[1]).resolve()}
    with tempfile.TemporaryDirectory() as name:
        for setup, source in sources.items():
            (folder := Path(name, setup)).mkdir()
            (folder / "gene.txt").write_text("CDC28\n")
            if setup != "one core":
                with patch.dict(os.environ, PYTHONPATH=str(source)):
                    compile_kernels(folder)
        names = sys.argv[2:] or jobs(Path())
        print_table([row(job, measure(job, sources, Path(name))) for job in names])
