"""The two ends of the rows of a network, with each id held once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hyperbranch.data.stored import Array


@dataclass(frozen=True, eq=False)
class Ends:
    """A pass over millions of Python objects takes seconds, so checks look at the distinct ids."""

    ids: Array
    """Distinct objects. Some may be in no row, as those of dropped rows and other columns are."""
    codes: Array
    """(2, rows) the place of each row's source and target among them."""
    given: Array | None = None
    """(2, rows) the objects as they came from memory, where one column's 5 is another's 5.0."""

    @staticmethod
    def of(sources: Array, targets: Array) -> "Ends":
        given = np.stack([sources, targets])
        codes, ids = pd.factorize(given.ravel(), use_na_sentinel=False)
        return Ends(ids, codes.reshape(2, -1), given)

    def __len__(self) -> int:
        return self.codes.shape[1]

    @property
    def columns(self) -> Array:
        """(2, rows) the sources and the targets themselves."""
        return self.ids[self.codes] if self.given is None else self.given

    @cached_property
    def occurs(self) -> Array:
        """(2, ids) whether each id is some row's source, and whether it is some row's target."""
        occurs = np.zeros((2, len(self.ids)), bool)
        occurs[0, self.codes[0]] = occurs[1, self.codes[1]] = True
        return occurs

    @property
    def used(self) -> Array:
        """The ids that some row has."""
        return self.ids[self.occurs.any(axis=0)]

    def keep(self, rows: Array | slice) -> "Ends":
        given = None if self.given is None else self.given[:, rows]
        return Ends(self.ids, self.codes[:, rows], given)
