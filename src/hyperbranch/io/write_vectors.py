"""A table of points, `id kind branch c x0 x1 …`, as NumPy arrays or as word2vec text."""

import json
import logging
import os
import re
from urllib.parse import quote

import numpy as np
import pandas as pd

from hyperbranch.errors import InputError
from hyperbranch.io.atomic import replacing
from hyperbranch.io.write import open_text, write_rows

log = logging.getLogger(__name__)

_SPACE = re.compile(r"\s")


def write_npz(points: pd.DataFrame, path: str | os.PathLike[str], coordinates: str) -> None:
    """Write arrays that `numpy.load` reads without pickle."""
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(
            file,
            ids=np.array([str(name) for name in points["id"]]),
            kind=points["kind"].to_numpy(str),
            branch=points["branch"].to_numpy(np.int64, na_value=-1),
            vectors=points.loc[:, "x0":].to_numpy(),
            c=points["c"].iloc[0],
            coordinates=coordinates,
        )


def write_word2vec(points: pd.DataFrame, path: str | os.PathLike[str], coordinates: str) -> None:
    """Write word2vec text. The format has no place for c, which goes in a JSON file beside it."""
    vectors = points.loc[:, "x0":]
    table = pd.concat([_keys(points), vectors], axis=1)
    space = {"c": float(points["c"].iloc[0]), "coordinates": coordinates}
    beside = f"{os.fspath(path)}.json"
    with open_text(beside) as note, open_text(path) as stream:
        note.write(json.dumps(space) + "\n")
        stream.write(f"{len(vectors)} {vectors.shape[1]}\n")
        write_rows(table, stream, " ")
    log.info("word2vec text has no place for c = %s, so %s holds it.", space["c"], beside)


def _keys(points: pd.DataFrame) -> pd.Series:
    """One word a point: the id, with #0, #1, … for branches, and #KIND where kinds share an id."""
    keys = points["id"].map(str).astype(object)
    if (spaced := keys[keys.str.contains(_SPACE)]).size:
        keys = keys.str.replace(_SPACE, lambda space: quote(space[0]), regex=True)
        log.warning(
            "word2vec keys cannot hold spaces, so ids such as %r are written as %r.",
            spaced.iloc[0],
            keys[spaced.index[0]],
        )
    keys = keys.mask(points["kind"] == "branch", keys + "#" + points["branch"].astype(str))
    for kind in ("label", "root"):
        own = points["kind"] == kind
        if keys[own].isin(keys[~own]).any():
            keys = keys.mask(own, keys + f"#{kind}")
            log.warning("Some %ss share an id with a node, so all end in #%s.", kind, kind)
    if (twice := keys[keys.duplicated()]).size:
        raise InputError(
            f"two points would have the word2vec key {twice.iloc[0]!r}. Export to .tsv or .npz"
        )
    return keys
