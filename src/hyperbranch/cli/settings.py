"""A method's settings, from --config and --set."""

import tomllib
from pathlib import Path
from typing import Any

from hyperbranch.errors import InputError


def gather_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    """The file's settings, then each KEY=VALUE over them. METHOD.KEY sets one method's."""
    settings = {} if config is None else _read_config(config)
    for assignment in assignments or []:
        path, equals, text = (part.strip() for part in assignment.partition("="))
        if not (path and equals and text):
            raise InputError(f"--set takes KEY=VALUE, such as dim=16, and not {assignment!r}")
        *names, key = path.split(".")
        table = settings
        for name in names:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"--set {assignment}: {name} is one setting, and not a table")
        table[key] = _value(text)
    return settings


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path}: {error}. A config has lines such as dim = 16 and aggregation = "curv"'
        ) from None


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that words need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
