"""Refusing an output before any work is done, so that neither the work nor an input is lost."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_type_hints

import typer

from hyperbranch.errors import InputError
from hyperbranch.io.atomic import check_writable, format_suffix, is_dash

TABLES = (".tsv", ".csv")
_KNOWN_FORMATS = frozenset(
    {
        *(".png", ".svg", ".pdf", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".eps", ".ps", ".webp"),
        *(".bmp", ".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".doc", ".pptx", ".html", ".htm"),
        *(".json", ".jsonl", ".xml", ".yaml", ".yml", ".toml", ".parquet", ".feather", ".arrow"),
        *(".h5", ".hdf5", ".h5ad", ".npy", ".npz", ".pkl", ".pickle", ".pt", ".mat", ".rds"),
        *(".rdata", ".sqlite", ".graphml", ".gml", ".gexf", ".xgmml", ".cx", ".cx2", ".cyjs"),
        *(".dot", ".gv", ".net", ".sif", ".mtx", ".gmt", ".gaf", ".obo", ".hb", ".zip", ".bz2"),
        *(".xz", ".zst", ".7z", ".tar", *TABLES),
    }
)
"""A file with such a suffix is expected to have that format. Any other suffix says nothing."""


def check_output(context: typer.Context, formats: Sequence[str] | None = TABLES) -> None:
    """Refuse the command's `output` if it is an input, cannot be written, or names another format.

    Every other path among the command's parameters is an input. `formats` are the suffixes that
    the command writes, or None if any name will do.
    """
    if context.params["output"] is None or is_dash(context.params["output"]):
        return
    output = Path(context.params["output"])
    check_writable(output)
    for name, source in input_paths(context):
        if _same_file(output, source):
            raise InputError(
                f"the output {output} would overwrite {source}, which is an input ({name}). "
                "Choose another name for the output"
            )
    suffix = format_suffix(output)
    if formats is not None and suffix in _KNOWN_FORMATS.difference(formats):
        raise InputError(
            f"cannot write {output}: this command has no {suffix} format. "
            f"End the name in {' or '.join(formats)}"
        )


def input_paths(context: typer.Context) -> Iterator[tuple[str, Path]]:
    """The name and the path of each file that the command reads."""
    types = get_type_hints(context.command.callback)
    for parameter in context.command.params:
        name = parameter.name or ""
        given = context.params.get(name)
        if name != "output" and given and types[name] in (Path, Path | None, list[Path] | None):
            for path in given if isinstance(given, list | tuple) else [given]:
                yield parameter.opts[0], Path(path)


def _same_file(output: Path, source: Path) -> bool:
    """Links of either kind lead to the same file, and so may redirected standard input."""
    with suppress(OSError):  # a missing input is reported when it is read
        read = os.fstat(0) if is_dash(source) else source.stat()
        return output.is_file() and os.path.samestat(output.stat(), read)
    return False
