"""WordNet's nouns, from the files of Debian's wordnet-base package. `man wndb` gives the format."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

FOLDER = Path("/usr/share/wordnet")


@dataclass(frozen=True)
class Sense:
    words: tuple[str, ...]
    """The synonyms, with underscores for spaces."""
    lexicographer_file: int
    hypernyms: tuple[str, ...]
    """The ids of what this is a kind of, or an instance of."""
    definition: str


class Nouns:
    """Senses by id. An id such as bird.n.01 is the sense's first word, and its number there."""

    def __init__(self, folder: Path = FOLDER) -> None:
        if not (folder / "data.noun").is_file():
            sys.exit(f"There is no {folder / 'data.noun'}. Install the package wordnet-base.")
        self._data = (folder / "data.noun").read_text().splitlines()
        self._index = (folder / "index.noun").read_text().splitlines()

    @property
    def licence(self) -> str:
        """The numbered lines that open each file."""
        return "".join(line[4:].strip() + "\n" for line in self._data if line.startswith(" "))

    @cached_property
    def senses(self) -> dict[str, Sense]:
        offsets = {row[0]: row[-int(row[2]) :] for row in _rows(self._index)}
        ids = {}
        for offset, _, _, _, word, *_ in _rows(self._data):
            ids[offset] = f"{word.lower()}.n.{offsets[word.lower()].index(offset) + 1:02}"
        return {ids[row[0]]: _sense(row, ids) for row in _rows(self._data)}

    def ancestors(self, sense: str) -> set[str]:
        parents = self.senses[sense].hypernyms
        return set(parents).union(*map(self.ancestors, parents))


def _rows(lines: list[str]) -> list[list[str]]:
    return [line.split() for line in lines if not line.startswith(" ")]


def _sense(row: list[str], ids: dict[str, str]) -> Sense:
    words_end, bar = 4 + 2 * int(row[3], 16), row.index("|")
    pointers = range(words_end + 1, bar, 4)
    gloss = " ".join(row[bar + 1 :])
    return Sense(
        words=tuple(row[4:words_end:2]),
        lexicographer_file=int(row[1]),
        hypernyms=tuple(ids[row[at + 1]] for at in pointers if row[at] in ("@", "@i")),
        definition=gloss.partition('"')[0],  # examples follow in quotes
    )
