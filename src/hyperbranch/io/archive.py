"""The zip archive of model files and checkpoints: a manifest, records and arrays."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil
import safetensors.numpy
from safetensors import SafetensorError

from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.atomic import is_dash, replacing
from hyperbranch.io.records import decode, encode

FORMAT_VERSION = 2

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, SafetensorError, EOFError, OSError,
    LookupError, ValueError, TypeError, AttributeError, RuntimeError,
)  # fmt: skip


def write_archive(
    path: str | os.PathLike[str], kind: str, manifest: Mapping[str, Any], content: Any
) -> None:
    """Write a "model" or a "checkpoint", whole or not at all."""
    arrays: dict[str, Array] = {}
    records = json.dumps(encode(content, arrays))
    head = {"format": f"hyperbranch {kind}", "format_version": FORMAT_VERSION, **manifest}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, which keeps the clock out of the file.
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(head, indent=2))
        archive.writestr(zipfile.ZipInfo("records.json"), records, zipfile.ZIP_DEFLATED, 1)
        archive.writestr(zipfile.ZipInfo("arrays.safetensors"), safetensors.numpy.save(arrays))


def read_archive(
    path: str | os.PathLike[str],
    kind: str,
    prepare: Callable[[dict[str, Any]], None],
    *,
    content: bool = True,
) -> tuple[dict[str, Any], Any]:
    """The manifest and the content. `prepare` sees the manifest first, and may refuse it."""
    if is_dash(path):
        raise InputError(f"a {kind} cannot be read from standard input. Give its file")
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such {kind} file")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            manifest = json.loads(archive.read("manifest.json"))
            _check_format(manifest, kind)
            prepare(manifest)
            if not content:
                return manifest, None
            arrays = safetensors.numpy.load(archive.read("arrays.safetensors"))
            records = json.loads(archive.read("records.json"))
            return manifest, decode(records, arrays, manifest["format_version"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path}: this is not a whole hyperbranch {kind} file ({error}). "
            "It may be cut short or damaged: copy it again, or fit again"
        ) from error


def _check_size(archive: zipfile.ZipFile) -> None:
    """An archive unpacks to little more than its size, since only its JSON is compressed."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > min(50 * packed + 2**26, psutil.virtual_memory().total):
        raise InputError(f"it unpacks to {unpacked:,} bytes, which is past the limit")


def _check_format(manifest: Mapping[str, Any], kind: str) -> None:
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"it has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade hyperbranch to open this newer file"
        )
    if manifest["format"] != f"hyperbranch {kind}":
        raise InputError(f"this is a {manifest['format']} file, not a {kind} file")
