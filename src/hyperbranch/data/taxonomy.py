"""The DAG of labels."""

from dataclasses import dataclass, field

from scipy.sparse import csr_array

from hyperbranch.data.account import Account
from hyperbranch.data.stored import Array, Stored


@dataclass(frozen=True, eq=False, repr=False)
class Taxonomy(Stored, stored_as="Taxonomy"):
    """Labels, sorted by id, and the child–parent edges between them."""

    ids: Array
    """(labels,) the user's own ids, as objects. A label is an index into this."""
    names: Array
    """(labels,) each label's name, or its id where it has none."""
    edges: Array
    """(edges, 2) int32 child and parent, sorted."""
    ancestors: csr_array
    """(labels, labels) float32: row i has a one for i and for each of its ancestors."""
    depth: Array
    """(labels,) the longest path from a root. A parent's is below its child's."""
    successors: dict[str, str] = field(default_factory=dict)
    """The label that stands for each alternative or replaced id."""
    excluded: dict[str, str] = field(default_factory=dict)
    """Why each of the source's other terms is no label."""
    accounts: tuple[Account, ...] = ()

    @property
    def n_labels(self) -> int:
        return len(self.ids)

    @property
    def is_root(self) -> Array:
        return self.depth == 0

    def close(self, annotations: csr_array) -> csr_array:
        """Rows of labels with their ancestors added, as ones with sorted indices."""
        closed = csr_array(annotations @ self.ancestors)
        closed.data[:] = 1
        closed.sort_indices()
        return closed

    def __repr__(self) -> str:
        return f"Taxonomy({self.n_labels:,} labels, {len(self.edges):,} edges)"
