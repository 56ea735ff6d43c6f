"""Build the demo's tables from WordNet: python -m scripts.build_demo_data [FOLDER]

A node is a one-word noun for an animal, a food or a plant. An edge joins two words where one
occurs in the other's definition. A word's annotations are the hypernyms of its senses.
"""

import gzip
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from scripts.wordnet import Nouns, Sense

TARGET = Path(__file__).resolve().parents[1] / "src" / "hyperbranch" / "demo_data"
CLASSES = {5: "animal", 13: "food", 20: "plant"}
"""By the number of WordNet's lexicographer file."""

CREDIT = """\
The tables in this folder are derived from WordNet 3.0, the work of lexicographers at Princeton
University, by scripts/build_demo_data.py. WordNet's licence follows.

"""


def senses_by_word(nouns: Nouns) -> dict[str, list[Sense]]:
    senses = defaultdict(list)
    for sense in nouns.senses.values():
        if sense.lexicographer_file in CLASSES:
            for word in filter(str.isalpha, sense.words):
                senses[word.lower()].append(sense)
    return senses


def mentions(words: dict[str, list[Sense]]) -> set[tuple[str, ...]]:
    return {
        tuple(sorted((word, other)))
        for word, senses in words.items()
        for sense in senses
        for other in re.findall("[a-z]+", sense.definition.lower())
        if other in words and other != word
    }


def taxonomy_rows(nouns: Nouns, labels: set[str]) -> list[tuple[str, ...]]:
    return [
        (label, parent, nouns.senses[label].words[0].replace("_", " "))
        for label in labels.union(*map(nouns.ancestors, labels))
        for parent in nouns.senses[label].hypernyms
    ]


def class_rows(words: dict[str, list[Sense]]) -> list[tuple[str, ...]]:
    """A word such as kiwi, which is of several classes, has none."""
    found = {word: {CLASSES[s.lexicographer_file] for s in words[word]} for word in words}
    return [(word, *classes) for word, classes in found.items() if len(classes) == 1]


def write(path: Path, header: str, rows: Iterable[tuple[str, ...]]) -> None:
    text = "".join("\t".join(row) + "\n" for row in [header.split(), *sorted(rows)])
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def build(folder: Path) -> None:
    nouns = Nouns()
    candidates = senses_by_word(nouns)
    edges = mentions(candidates)
    words = {word: candidates[word] for edge in edges for word in edge}
    annotations = {(word, label) for word in words for s in words[word] for label in s.hypernyms}
    labels = {label for _, label in annotations}
    folder.mkdir(exist_ok=True)
    write(folder / "edges.tsv.gz", "source target", edges)
    write(folder / "taxonomy.tsv.gz", "child parent name", taxonomy_rows(nouns, labels))
    write(folder / "annotations.tsv.gz", "node label", annotations)
    write(folder / "classes.tsv.gz", "node class", class_rows(words))
    (folder / "NOTICE").write_text(CREDIT + nouns.licence)


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else TARGET)
