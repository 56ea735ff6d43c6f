"""Progress bars on standard error."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_terminal = threading.Lock()


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items under a bar, if there is a terminal and no outer loop has a bar on it."""
    wanted = sys.stderr.isatty() and logging.getLogger("hyperbranch").isEnabledFor(logging.WARNING)
    if not (wanted and _terminal.acquire(blocking=False)):
        yield from items
        return
    try:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        yield from progress.track(items, description, total, console=console, transient=True)
    finally:
        _terminal.release()
