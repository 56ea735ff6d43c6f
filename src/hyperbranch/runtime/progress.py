"""Progress bars on standard error, and hushing the narration of inner work."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back narration, but not warnings."""
    logger = logging.getLogger("hyperbranch")
    level = logger.level
    logger.setLevel(max(logger.getEffectiveLevel(), logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)
