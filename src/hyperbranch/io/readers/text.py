"""A UTF-8 file, gzipped or not, as numbered lines within the limits on size."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from hyperbranch.errors import InputError
from hyperbranch.io.write import format_suffix

LONGEST_LINE = 2**24
"""In characters."""
MOST_UNPACKED = 2**35
ALWAYS_UNPACKED = 2**27
HIGHEST_RATIO = 200
"""Past ALWAYS_UNPACKED bytes, a file may unpack to this many times its size."""

_CHUNK = 2**20
_HEAD = 1000
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_SIGNATURES = {
    "\x1f\udc8b": "this is gzipped, and not UTF-8 text. End its name in .gz",
    "PK\x03\x04": "this is a workbook or a zip archive, and not UTF-8 text. Save it as CSV UTF-8",
    "\udcff\udcfe": "this is UTF-16, and not UTF-8 text. Save it as UTF-8",
}


class Text:
    """Lines that can be read once, as from a pipe, with a look at the first of them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self.suffix = os.fspath(path), format_suffix(path)
        self._rest = chain.from_iterable(self._blocks(Path(path)))
        self.head = list(islice(self._rest, _HEAD))

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(chain(self.head, self._rest), 1)

    def starts_with(self, *openings: str) -> bool:
        first = next((line for line in self.head if line.strip()), "")
        return first.lstrip().lower().startswith(openings)

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number}: {problem}")

    def _blocks(self, path: Path) -> Iterator[list[str]]:
        done, unfinished = 0, ""
        with _opened(path) as stream:
            while chunk := stream.read(_CHUNK):
                if ("\x00" in chunk or not chunk.isascii()) and (bad := _NOT_TEXT.search(chunk)):
                    causes = [said for mark, said in _SIGNATURES.items() if chunk.startswith(mark)]
                    cause = [*causes, "this is not UTF-8 text. Save the file as UTF-8"][0]
                    raise self.error(done + chunk.count("\n", 0, bad.start()) + 1, cause)
                lines = chunk.split("\n")
                lines[0] = unfinished + lines[0]
                if len(lines[0]) > LONGEST_LINE:
                    limit = f"{LONGEST_LINE:,} characters"
                    raise self.error(done + 1, f"this line is longer than the limit of {limit}")
                unfinished = lines.pop()
                done += len(lines)
                yield lines
        yield [unfinished] if unfinished else []


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    limit = min(max(ALWAYS_UNPACKED, HIGHEST_RATIO * packed), MOST_UNPACKED)
    if unpacked > limit:
        raise InputError(
            f"{name} unpacks to more than {limit:,} bytes, the limit for a file of its size. "
            "If it is sound, unpack it first"
        )


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn the failures of reading a file into messages that name it."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file ({error}). Fetch it again, or if it is plain text, "
            "take .gz off its name"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    zipped = path.suffix.lower() == ".gz"
    with readable(path):
        if zipped and path.is_file():
            _measure(path)
        opener = gzip.open if zipped else open
        # Escaped bytes let the message name their line.
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as stream:
            yield stream


def _measure(path: Path) -> None:
    """Unpack once without parsing, which is quick, since gzip's own count wraps at 4 GB."""
    packed, unpacked = path.stat().st_size, 0
    with gzip.open(path) as stream:
        while chunk := stream.read(_CHUNK):
            unpacked += len(chunk)
            check_unpacked(str(path), unpacked, packed)
