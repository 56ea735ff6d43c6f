"""The publishers' own yeast files of 2015, validated by date, scored on what 2022 adds."""

from benchmarks.common import DATA, print_table, remembered
from benchmarks.labels import FACTS, fitted

FOLDER = DATA / "yeast"
INPUTS = [
    FOLDER / "4932.protein.physical.links.v12.0.txt.gz",
    f"--aliases={FOLDER / '4932.protein.aliases.v12.0.txt.gz'}",
    f"--taxonomy={FOLDER / 'go-basic.obo.gz'}",
    f"--annotations={FOLDER / 'gene_association.sgd.20150104.gz'}",
    "--namespace=biological_process",
    "--evidence=experimental",
]


if __name__ == "__main__":
    cell = remembered("yeast", lambda: fitted("yeast", *INPUTS))
    facts = {"MRR / Fmax": "{mrr:.3f} / {fmax:.3f}"} | FACTS
    print_table([{"auto": fact, "yeast": form.format(**cell)} for fact, form in facts.items()])
