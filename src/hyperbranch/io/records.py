"""Records as JSON and plain arrays, and back. Nothing is pickled."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
from scipy import sparse

from hyperbranch.data.stored import Array, Stored
from hyperbranch.errors import InputError

_PLAIN = (str, int, float, bool, type(None))


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON for a value. Its numeric arrays go into `arrays`, and the JSON names them."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, list):
        return [item if type(item) in _PLAIN else encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": {key: encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
    if sparse.issparse(value):
        matrix = sparse.csr_array(value)
        parts = [matrix.data, matrix.indices, matrix.indptr]
        return {"sparse": encode(parts, arrays), "shape": encode(list(matrix.shape), arrays)}
    if isinstance(value, Stored) and dataclasses.is_dataclass(value):
        fields = {f.name: encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
        return {"record": type(value).__name__, "fields": fields}
    raise InputError(
        f"{value!r} is a {type(value).__name__}, which a model file cannot hold. "
        "Use strings, numbers or tuples of those as ids"
    )


def decode(value: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `encode`. The classes of its records must have been imported."""
    match value:
        case list():
            return [item if type(item) in _PLAIN else decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"dict": items}:
            return {key: decode(item, arrays) for key, item in items.items()}
        case {"objects": items}:
            return np.fromiter(decode(items, arrays), object, len(items))
        case {"array": name}:
            return arrays[name]
        case {"sparse": parts, "shape": shape}:
            matrix = sparse.csr_array(tuple(decode(parts, arrays)), shape=tuple(shape))
            matrix.check_format()
            return matrix
        case {"record": name, "fields": fields}:
            return Stored.known[name](**decode({"dict": fields}, arrays))
    return value


def fingerprint(value: Any) -> str:
    """A digest that differs whenever the values do."""
    arrays: dict[str, Array] = {}
    digest = hashlib.sha256(json.dumps(encode(value, arrays)).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()
