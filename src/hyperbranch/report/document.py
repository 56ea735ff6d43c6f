"""One offline HTML file, from a template, its script's modules and its data.

Users' text reaches a page only through the template's escaping, or as JSON, which the script puts
into text nodes.
"""

import base64
import gzip
import json
import re
from importlib.resources import files
from typing import Any, TypeAlias
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperbranch.data.stored import Array
from hyperbranch.report.colours import GREY, PALETTE

Json: TypeAlias = dict[str, Any]

MAX_BYTES = 14_000_000
"""A larger page leaves out rows, and says so."""
_MAX_PLAIN_BYTES = 4_000_000
"""More data than this is gzipped. Less stays readable in the file."""
_ASSETS = files("hyperbranch.report") / "assets"
_IMPORT = re.compile(r'^import .* from "([\w-]+)";$', re.MULTILINE)


def render(name: str, data: Json, **context: object) -> bytes:
    """The template `name`.html, running the module `name`.js on `data`."""
    templates = Environment(
        loader=PackageLoader("hyperbranch.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    data = {"colours": {"palette": PALETTE, "grey": GREY}, **data}
    # With "<" escaped, no text can end the script element or start a comment in it.
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    packed = len(text) > _MAX_PLAIN_BYTES
    if packed:
        text = base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()
    page = templates.get_template(f"{name}.html").render(
        data=text, packed=packed, entry=name, modules=_import_map(name), **context
    )
    return page.encode(errors="replace")


def _import_map(entry: str) -> dict[str, str]:
    """The module and all that it imports, each as a data URL under its bare name."""
    urls, waiting = {}, [entry]
    while waiting:
        if (name := waiting.pop()) not in urls:
            source = (_ASSETS / f"{name}.js").read_text("utf-8")
            urls[name] = "data:text/javascript;charset=utf-8," + quote(source, " (){}[];,.=:")
            waiting += _IMPORT.findall(source)
    return urls


def rounded(values: Array, decimals: int = 4) -> list[Any]:
    """Numbers as a JSON list, with None for NaN and infinity."""
    numbers = np.asarray(values, np.float64).round(decimals)
    return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None)).tolist()


def json_column(values: pd.Series) -> list[Any]:
    """Whole numbers as they are, others to six significant digits, and anything else as text."""
    codes, distinct = pd.factorize(values)
    cells: list[Any] = distinct.tolist()
    if pd.api.types.is_float_dtype(values):
        cells = [float(f"{cell:.6g}") if np.isfinite(cell) else None for cell in cells]
    elif not pd.api.types.is_integer_dtype(values):
        cells = list(map(str, cells))
    return np.array([*cells, None], dtype=object)[codes].tolist()  # a missing value has the code −1


def json_table(table: pd.DataFrame) -> Json:
    return {str(name): json_column(column) for name, column in table.items()}
