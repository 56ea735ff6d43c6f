"""The publishers' own yeast files as they are: the time to read them, and the model's scores."""

import tempfile
from pathlib import Path

import hyperbranch as hb
from benchmarks.common import DATA, command, print_table, remembered
from benchmarks.labels import scored

FOLDER = DATA / "yeast"
INPUTS = [
    FOLDER / "4932.protein.physical.links.v12.0.txt.gz",
    f"--aliases={FOLDER / '4932.protein.aliases.v12.0.txt.gz'}",
    f"--taxonomy={FOLDER / 'go-basic.obo.gz'}",
    f"--annotations={FOLDER / 'gene_association.sgd.20150104.gz'}",
    "--namespace=biological_process",
    "--evidence=experimental",
]


def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "yeast.hb"
        reading, _ = command("inspect", *INPUTS, "--no-shape")
        fitting, _ = command("fit", "labels", *INPUTS, "-o", path)
        scores = scored("yeast", hb.load(path))
    timings = {"seconds to read": f"{reading:.0f}", "seconds to fit": f"{fitting:.0f}"}
    return timings | {name: f"{scores[name]:.3f}" for name in ("mrr", "fmax")}


if __name__ == "__main__":
    print_table([remembered("yeast", measure)])
