"""Checking the files that a command names, before it does any work."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_type_hints

import typer

from hyperbranch.errors import InputError
from hyperbranch.io.atomic import is_dash
from hyperbranch.io.outputs import MODELS as MODELS
from hyperbranch.io.outputs import TABLES as TABLES
from hyperbranch.io.outputs import check_output_path


def check_output(context: typer.Context, formats: Sequence[str] = TABLES) -> None:
    """Refuse the command's `output` if it is an input, cannot be written, or names another format.

    Every other path among the command's parameters is an input, and only one of them may be
    standard input. `formats` are the suffixes that the command writes.
    """
    inputs = list(_input_paths(context))
    if len(piped := [name for name, path in inputs if is_dash(path)]) > 1:
        raise InputError(f"only one of {' and '.join(piped)} can be standard input. Give a file")
    check_output_path(context.params.get("output"), formats, (path for _, path in inputs))


def _input_paths(context: typer.Context) -> Iterator[tuple[str, Path]]:
    """The name and the path of each file that the command reads."""
    types = get_type_hints(context.command.callback)
    for parameter in context.command.params:
        name = parameter.name or ""
        given = context.params.get(name)
        if name != "output" and given and types[name] in (Path, Path | None, list[Path] | None):
            for path in given if isinstance(given, list | tuple) else [given]:
                yield parameter.opts[0], Path(path)
