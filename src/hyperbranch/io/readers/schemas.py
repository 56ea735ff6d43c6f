"""The columns of each kind of table, and the names that a header may give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_THINGS = "node|protein|gene|id|vertex|interactor|user|item|name"
_NODE = (
    "node|nodeid|id|ids|gene|geneid|protein|proteinid|stringproteinid|vertex|orf|genesymbol|symbol"
    "|genename|nodename|name|accession"
)
_NAMES = {
    "source": "source|from|src|sourceid|sourcenode|fromnode|fromnodeid|fromid|bait"
    f"|officialsymbolinteractora|({_THINGS})[1a]",
    "target": "target|to|dst|dest|destination|targetid|targetnode|tonode|tonodeid|toid|prey"
    f"|officialsymbolinteractorb|({_THINGS})[2b]",
    "weight": "weight|combinedscore|score|strength|length|distance|confidence|value",
    "linked": "linked|label|link|edge",
    "node": _NODE,
    "class": "class|label|category|group|type|topic|community",
    "split": "split|set",
    "list": "list|listname|listid|set|geneset|module|cluster|community|complex|class|label|group",
    "child": "child|childid|term|termid|id|label",
    "parent": "parent|parentid|isa",
    "name": "name|termname|childname|description",
    "label": "label|term|termid|labelid|go|goid|goterm|annotation|pathway",
    "evidence": "evidence|evidencecode",
    "qualifier": "qualifier|qualifiers",
    "date": "date|annotationdate|dateadded|datecreated|creationdate|created|timestamp|year",
    "text": "text|description|abstract|summary|function|title",
    "alias": "alias|aliases|synonym|symbol|genesymbol|preferredname|name",
}
"""In order of preference, once letter case and punctuation are gone."""
_PATTERNS = {
    role: [re.compile(name) for name in re.split(r"\|(?![^(]*\))", names)]
    for role, names in _NAMES.items()
}
NUMBERED = re.compile(rf"({_THINGS}|v)\W?_?(\d+|[a-z])", re.IGNORECASE)
"""Such as node1, which is a column's name in some files and a node's in others."""


@dataclass(frozen=True)
class Schema:
    role: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    """Without a header, the first of these follows the required ones."""
    wide: bool = False
    """Whether the other columns are wanted too, as features."""
    chosen: tuple[str, ...] = ()
    """The columns that the user named, by name or by number from 1."""

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional

    def recognise(self, cells: Sequence[str]) -> dict[str, int]:
        """The column of each role that the cells name."""
        names = list(map(normalise, cells))
        if self.chosen:
            wanted = zip(self.roles, map(normalise, self.chosen), strict=False)
            return {role: names.index(name) for role, name in wanted if name in names}
        found: dict[str, int] = {}
        for role in self.roles:
            fitting = (
                column
                for pattern in _PATTERNS[role]
                for column, name in enumerate(names[:100])
                if pattern.fullmatch(name) and column not in found.values()
            )
            if (column := next(fitting, None)) is not None:
                found[role] = column
        return found


def normalise(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


EDGES = Schema("edges", ("source", "target"), ("weight",))
NODES = Schema("nodes", ("node",))
FEATURES = Schema("features", ("node",), wide=True)
TEXT = Schema("text", ("node", "text"))
CLASSES = Schema("classes", ("node", "class"), ("split",))
ALIASES = Schema("aliases", ("node", "alias"))
TAXONOMY = Schema("taxonomy", ("child", "parent"), ("name",))
ANNOTATIONS = Schema("annotations", ("node", "label"), ("evidence", "qualifier", "date"))
LISTS = Schema("lists", ("list", "node"))
LABELS = Schema("labels", ("label",))
PAIRS = Schema("pairs", ("source", "target"))
HELD_OUT_LINKS = Schema("held-out links", ("source", "target"), ("linked",))
