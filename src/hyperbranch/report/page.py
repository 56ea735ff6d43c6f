"""A page of tables, charts and network drawings, for the commands that need no model."""

import os
from collections.abc import Sequence

from hyperbranch.errors import InputError
from hyperbranch.io.atomic import replacing
from hyperbranch.report.document import MAX_BYTES, render
from hyperbranch.report.parts import Part

_MAX_ROWS = (50_000, 5_000, 500, 50)
"""The rows that a table may keep. The first limit that makes the page small enough holds."""


def write_page(
    path: str | os.PathLike[str], title: str, summary: Sequence[str], parts: Sequence[Part]
) -> None:
    """Write one page that opens offline: a title, the paragraphs of `summary`, and the parts."""
    for max_rows in _MAX_ROWS:
        data = {"parts": [part.to_json(max_rows) for part in parts]}
        page = render("page", data, title=title, summary=summary)
        if len(page) <= MAX_BYTES:
            with replacing(path) as draft:
                draft.write_bytes(page)
            return
    raise InputError(f"{path} would be over 15 MB. Ask for less, or write a table instead")
