"""Adding further networks, text and protein sequences to a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg

from hyperbranch.data.building import EdgeRows, Weights
from hyperbranch.data.ends import Ends
from hyperbranch.data.graph import Graph, build_graph
from hyperbranch.data.ids import UNKNOWN, find, look_up, objects, repeats
from hyperbranch.data.kinds import with_prefixes
from hyperbranch.data.matching import SEVERAL, admit_nodes, find_nodes
from hyperbranch.data.sources import (
    Kind,
    Matrix,
    Source,
    joined_texts,
    place_rows,
    text_rows,
    unit_rows,
)
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary
from hyperbranch.errors import InputError, option
from hyperbranch.io.readers.table import Table
from hyperbranch.io.sources.encoders import Pretrained, embed_sequences, embed_texts
from hyperbranch.io.sources.fasta import read_fasta
from hyperbranch.io.sources.texts import read_texts

_RESERVED_NAMES = (
    "network",
    "features",
    "annotations",
    "hints",
    "other namespaces",
    "descriptions",
)
_COMPONENTS = 256
_TEXT_TOKENS = 256


@dataclass(eq=False)
class SourceReader:
    """Adds sources to `graph`, with the nodes that they bring, and keeps their `inputs`."""

    graph: Graph
    aliases: Table | None
    inputs: list[InputSummary]
    taxon: str | int | None

    def add_network(self, rows: EdgeRows, name: str | None) -> None:
        """The network's weights, if it has any, are strengths unless they are named otherwise."""
        rows.summary.role = "network"
        if rows.two_kinds or {f"{heading}:" for heading in rows.headings} == {*self.graph.prefixes}:
            rows = with_prefixes(rows, self.graph.prefixes, rows.headings)
        count, names = len(rows.ends), np.concatenate([*rows.ends.columns, rows.lone])
        nodes = self._admit(names, rows.summary)
        ends = nodes[: 2 * count].reshape(2, count)
        ambiguous = (ends[0] < 0) | (ends[1] < 0)
        # Rows are merged after matching, because two names may be aliases of one node.
        known = Ends(self.graph.ids, ends[:, ~ambiguous])
        matched = replace(rows.without(ambiguous, SEVERAL), ends=known, lone=objects([]))
        weights: Weights = "ignore" if rows.weights is None else None
        network = build_graph(matched, weights, None, self.graph.absolute_weights)
        source = Source(name or rows.summary.source, "network", network.strength_matrix())
        source = source.renumbered(find(network.ids, self.graph.ids), self.graph.n_nodes)
        self._add(source.name, "network", source.rows)
        self.inputs.append(rows.summary)

    def add_text(self, given: Any, model: Any, device: str, jobs: int) -> None:
        """A table of `node text`. A node may have several rows.

        A sentence encoder's vectors are a source of their own, so validation weighs them apart.
        """
        table = read_texts(given, self.graph, self.taxon)
        summary, nodes = table.summary, self._admit(table["node"], table.summary)
        kept = summary.drop_rows(True, nodes < 0, SEVERAL, table.show)
        kept = summary.drop_rows(kept, table["text"] == "", "no text", table.show)
        documents = joined_texts(nodes[kept], table["text"][kept], self.graph.n_nodes)
        rows, covered = text_rows(documents), np.flatnonzero(documents != "")
        if len(covered) < 2 or (not rows.nnz and model is None):
            raise InputError(
                f"no two nodes of {table.name} share a word, so it cannot tell which are alike. "
                "Its columns are node, then text"
            )
        if rows.nnz:
            self._add("text", "text", rows)
        if model is not None:
            encoder = Pretrained.find(model, "text_model")
            vectors = embed_texts(documents[covered].tolist(), encoder, _TEXT_TOKENS, device, jobs)
            summary.layout += f", read by {model}"
            self._add("text model", "text", place_rows(whitened(vectors), covered, len(documents)))
        self.inputs.append(summary)

    def add_sequences(self, given: Any, model: str, device: str, jobs: int) -> None:
        """Of several sequences for one node, such as its isoforms, the longest counts."""
        proteins = read_fasta(given, self.taxon)
        summary, nodes = proteins.summary, self._admit(self._names(proteins), proteins.summary)
        kept = summary.drop_rows(True, nodes < 0, SEVERAL, proteins.show)
        if self.taxon is None:
            _refuse_rival_organisms(proteins, nodes, self.graph)
        sequences = proteins["sequence"]
        order = np.array(
            sorted(range(len(nodes)), key=lambda i: (-len(sequences[i]), sequences[i]))
        )
        surplus = np.empty(len(nodes), bool)
        surplus[order] = repeats(nodes[order])
        reason = "one more sequence of a node, whose longest counts"
        chosen = np.flatnonzero(summary.drop_rows(kept, surplus, reason, proteins.show))
        if len(chosen) < 2:
            raise InputError(f"{summary.source} has sequences for fewer than two nodes")
        chosen = chosen[np.argsort(nodes[chosen])]
        encoder = Pretrained.find(model, "sequence_model")
        vectors = embed_sequences(sequences[chosen].tolist(), encoder, device, jobs)
        summary.layout += f", read by {model}"
        rows = place_rows(whitened(vectors), nodes[chosen], self.graph.n_nodes)
        self._add("sequences", "sequences", rows)
        self.inputs.append(summary)

    def _names(self, proteins: Table) -> Array:
        """Each record's first name that fits a node, or else its first."""
        names = objects([name for each in proteins["names"] for name in each])
        records = np.repeat(np.arange(len(proteins)), list(map(len, proteins["names"])))
        order = np.lexsort((find_nodes(self.graph, self._as_ids(names)) < 0, records))
        return names[order[np.unique(records, return_index=True)[1]]]

    def _admit(self, names: Array, summary: InputSummary) -> Array:
        """Find each name's node, and add the new ones. The caller drops the AMBIGUOUS rows."""
        unread = InputSummary(summary.role, summary.source, summary.layout)
        self.graph, nodes = admit_nodes(self.graph, self._as_ids(names), unread, str)
        summary.notes += unread.notes
        return nodes

    def _as_ids(self, names: Array) -> Array:
        """A new node takes its id from the aliases, so that two inputs do not add it twice."""
        if self.aliases is None:
            return names
        new = np.flatnonzero(find_nodes(self.graph, names) == UNKNOWN)
        owners, codes = np.unique(self.aliases["node"].astype(str), return_inverse=True)
        found = look_up(names[new], self.aliases["alias"], codes)
        usable = (found >= 0) & ~np.isin(names[new].astype(str), owners)
        ids = names.copy()
        ids[new[usable]] = owners[found[usable]].tolist()
        return ids

    def _add(self, name: str, kind: Kind, rows: Matrix) -> None:
        taken = {*_RESERVED_NAMES, *(source.name for source in self.graph.sources)}
        if kind != "network" and name in taken:
            raise InputError(f"the graph has {name} already. Read it again with all its sources")
        if kind == "network":
            taken |= {"text", "text model", "sequences"}
        candidates = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
        source = Source(next(each for each in candidates if each not in taken), kind, rows)
        self.graph = replace(self.graph, sources=(*self.graph.sources, source))


def _refuse_rival_organisms(proteins: Table, nodes: Array, graph: Graph) -> None:
    """Organisms share gene symbols, so the longest sequence of a node could be another one's."""
    first: dict[int, str] = {}
    for row, taxon in enumerate(proteins.columns.get("taxon", ())):
        if taxon and nodes[row] >= 0 and (own := first.setdefault(nodes[row], taxon)) != taxon:
            raise proteins.error(
                row,
                f"{graph.ids[nodes[row]]} has sequences of the taxa {own} and {taxon}. Choose one, "
                f"as with {option('taxon', int(own))}",
            )


def named_networks(networks: Any) -> list[tuple[str | None, Any]]:
    """Turn one network, a list or a mapping into pairs of a name, or None, and a network."""
    if isinstance(networks, Mapping):
        return [(str(name), network) for name, network in networks.items()]
    if networks is None:
        return []
    return [
        (None, each) for each in (networks if isinstance(networks, list | tuple) else [networks])
    ]


def edge_rows_of(graph: Graph) -> EdgeRows:
    """A Graph as a further network. A length becomes its inverse."""
    name = graph.inputs[0].source if graph.inputs else "a Graph"
    summary = InputSummary("network", name, "a Graph in memory", graph.n_edges)
    read = None if graph.weights is None else lambda: graph.strengths
    ends = Ends(graph.ids, graph.edges.T)
    return EdgeRows(name, ends, summary, lambda row: f"edge {row + 1}", read, graph.ids)


def whitened(vectors: Array) -> Array:
    """Unit rows of the leading principal components, each divided by the root of its deviation.

    A few directions hold most of a language model's variance, and would decide every cosine.
    """
    centred = vectors.astype(np.float64) - vectors.mean(axis=0, dtype=np.float64)
    variances, directions = linalg.eigh(centred.T @ centred)
    leading = np.flatnonzero(variances >= 1e-9 * variances[-1])[::-1][:_COMPONENTS]
    components = centred @ directions[:, leading] / np.maximum(variances[leading], 1e-30) ** 0.25
    return unit_rows(components).astype(np.float32)
