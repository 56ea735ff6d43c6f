"""The base of every record that a model file or a checkpoint holds."""

from typing import Any, ClassVar, TypeAlias

import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]


class Stored:
    """A dataclass that the archive can write and read back.

    Its fields may hold None, numbers, strings, arrays, sparse arrays, other such records, and
    lists, tuples and string-keyed dicts of those. The names of the class and of its fields are
    part of the file format: never rename one, and give a new field a default.
    """

    known: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Stored.known.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"two stored records are named {cls.__name__}")
