"""`search`: the nodes that fit several labels at once.

A node's score says how likely a description of it is to use the query's labels. Each label of a
description stands for one of the node's annotations, for one that nobody has recorded, or by
mistake for another node's. It has one of three wordings: that very label, a parent, or any
ancestor. As any label may be a mistake, no single one rules a node out. This is the query
likelihood of text retrieval (Ponte and Croft, 1998).
"""

import logging
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.special import softmax

from hyperbranch.data.stored import Array
from hyperbranch.data.summary import listed
from hyperbranch.errors import InputError
from hyperbranch.metrics.ranking import top_k
from hyperbranch.numerics.operators import neighbour_strengths
from hyperbranch.tasks.labels.scoring import FittedLabels, LabelScorer

log = logging.getLogger(__name__)

SHORTLIST = 100
"""The model takes milliseconds for a node, so it scores only this many for a query."""
_UNSEEN = 0.1
"""This is added to each label's count of annotations, so that any label can be a mistake."""
_EXPECTED_LIFT = 2
"""A node is expected to have a label that it lacks this many times as readily as the usual node."""


class Mix(NamedTuple):
    """How often a description uses each other kind of label, for each annotation that it uses.

    `benchmarks/search.py` learns these on simulated queries, with labels hidden from the model.
    Those that it learns on one ontology do nearly as well on another.
    """

    missing: float = 0.36
    mistake: float = 0.16
    parent: float = 0.27
    ancestor: float = 0.051
    resnik: float = 0.019
    """The weight of Resnik's similarity, which credits a label that is near one of the node's."""

    def worded(self, chances: Array) -> Array:
        """The weighted sum over the first axis, which is that of the three wordings."""
        return chances[0] + self.parent * chances[1] + self.ancestor * chances[2]


class Evidence(NamedTuple):
    """What speaks for some nodes. Each array's last two axes are the labels and the nodes.

    The first three hold, for each wording, the chance of drawing the label from those annotations.
    """

    recorded: Array
    missing: Array
    usual: Array
    """From all annotations, so that it is the same for every node."""
    resnik: Array
    """The information content of the label's rarest ancestor that the node has."""
    most: Array
    """What a label would count for if it were added to the node's annotations."""

    def of_nodes(self, nodes: Array) -> "Evidence":
        return Evidence(*(each if each is self.usual else each[..., nodes] for each in self))

    def scores(self, mix: Mix) -> Array:
        """The logarithm of how much likelier the query is than if all its labels were mistakes."""
        own = mix.worded(self.recorded + np.minimum(mix.missing * self.missing, self.most))
        odds = own / (mix.mistake * mix.worded(self.usual))
        return (np.log1p(odds) + mix.resnik * self.resnik).sum(axis=0)


class Searcher:
    """Answers the queries of one fitted model. It is built once, at the first of them."""

    def __init__(self, fitted: FittedLabels) -> None:
        self.scorer, problem = LabelScorer.of(fitted), fitted.problem
        self.problem, taxonomy, direct = problem, problem.taxonomy, problem.direct
        is_a = np.ones(len(taxonomy.edges), np.float32), taxonomy.edges.T
        shape = taxonomy.ancestors.shape
        itself = eye_array(*shape, dtype=np.float32, format="csr")
        wordings = itself, csr_array(is_a, shape), taxonomy.ancestors
        # These all have a row for each label, so that a query reads a few rows.
        self.wordings = [csr_array(_shares(each).T) for each in wordings]
        self.members, self.shares = csr_array(problem.closure.T), csr_array(_shares(direct).T)
        self.votes = csr_array(_shares(neighbour_strengths(problem.graph)).T)
        self.counts, self.known = direct.sum(axis=0), direct.sum(axis=1)
        sizes, annotated = self.scorer.label_sizes, np.count_nonzero(np.diff(direct.indptr))
        self.information = np.log(annotated / np.where(sizes, sizes, annotated))
        self.information[taxonomy.is_root] = 0

    def search(self, queries: Mapping[Hashable, Array], count: int) -> pd.DataFrame:
        """The table of `LabelPredictor.search`, with `count` rows for each query."""
        queries, graph, tables = self._telling(queries), self.problem.graph, []
        found = self.shortlists(list(queries.values()), max(count, SHORTLIST))
        for (name, labels), (nodes, evidence, chances) in zip(queries.items(), found, strict=True):
            scores = evidence.scores(mix := Mix())
            best = top_k(scores[None], count)[0]
            nodes, evidence, chances = nodes[best], evidence.of_nodes(best), chances[:, best]
            has = self.members[labels][:, nodes].toarray() > 0
            lift = mix.worded(evidence.missing) / mix.worded(evidence.usual)
            expected = (lift >= _EXPECTED_LIFT) | (chances >= 0.5)
            names = self.problem.taxonomy.names[labels]
            table = {
                "query": [name] * len(nodes),
                "node": graph.ids[nodes],
                "score": scores[best],
                "rank": np.arange(1, len(nodes) + 1),
                "recorded": ["; ".join(map(str, names[own])) for own in has.T],
                "predicted": [
                    "; ".join(map(_with_chance, names[own], of_node[own]))
                    for own, of_node in zip((expected & ~has).T, chances.T, strict=True)
                ],
            }
            if graph.names is not None:
                table["node_name"] = graph.shown[nodes]
            tables.append(pd.DataFrame(table))
        return pd.concat(tables, ignore_index=True).infer_objects()

    def shortlists(
        self, queries: Sequence[Array], length: int
    ) -> list[tuple[Array, Evidence, Array]]:
        """For each query its likeliest nodes, their evidence, and the model's `probability` of
        each label for each. The model scores a node once, however many queries it is listed for."""
        found = []
        for labels in queries:
            evidence = self.rough_evidence(labels)
            nodes = np.sort(top_k(evidence.scores(Mix())[None], length)[0])
            found.append((nodes, evidence.of_nodes(nodes)))
        cells = [
            np.meshgrid(labels, nodes, indexing="ij")
            for labels, (nodes, _) in zip(queries, found, strict=True)
        ]
        labels, nodes = np.hstack([np.reshape(each, (2, -1)) for each in cells])
        ends = np.cumsum([each[0].size for each in cells])[:-1]
        answers = np.split(self._predict(nodes, labels), ends, axis=1)
        shaped = (
            each.reshape(4, len(query), -1) for each, query in zip(answers, queries, strict=True)
        )
        return [
            (nodes, evidence._replace(missing=answer[:3]), answer[3])
            for (nodes, evidence), answer in zip(found, shaped, strict=True)
        ]

    def rough_evidence(self, labels: Array) -> Evidence:
        """The evidence for all nodes, with a quick guess in place of the model's predictions.

        The guess is how common a label is among a node's neighbours, and among the nodes that share
        an annotation with it.
        """
        members, ancestors = self.members[labels], self.problem.taxonomy.ancestors
        wordings = [each[labels] for each in self.wordings]
        usual = np.array([each @ self.counts[:, None] + _UNSEEN for each in wordings])
        usual /= self.counts.sum()
        together = (members @ self.problem.direct).toarray() / (1 + self.counts)
        guesses = together @ self.shares, (members @ self.votes).toarray()
        lift = np.mean([each / (each.mean(axis=1, keepdims=True) + 1e-12) for each in guesses], 0)
        resnik = [
            (diags_array(self.information[above]) @ self.members[above]).toarray().max(axis=0)
            for above in (ancestors[[label]].indices for label in labels)
        ]
        # The node that a query describes has about as many labels at least. Otherwise a node with
        # one annotation, which is in the query, would beat a node that has all the query's labels.
        assumed = np.maximum(self.known, len(labels))
        recorded = np.array([(each @ self.shares).toarray() for each in wordings])
        return Evidence(
            recorded=recorded * (self.known / assumed),
            missing=usual * lift * (members.toarray() == 0),
            usual=usual,
            resnik=np.array(resnik),
            most=1 / (1 + assumed[None]),
        )

    def _predict(self, nodes: Array, labels: Array) -> Array:
        """(4, pairs) the three wordings' rows of `Evidence.missing`, and then `probability`."""
        scored, found = self.scorer.columns.labels, np.zeros((4, len(nodes)))
        columns, is_scored = np.searchsorted(scored, labels), np.isin(labels, scored)
        asked, places = np.unique(labels, return_inverse=True)
        wordings = [each[asked][:, scored] for each in self.wordings]
        for block in self.scorer.blocks(np.unique(nodes)):
            pairs = np.flatnonzero(
                is_scored & (block.nodes[0] <= nodes) & (nodes <= block.nodes[-1])
            )
            rows = np.searchsorted(block.nodes, nodes[pairs])
            with np.errstate(invalid="ignore"):  # a node may have no label left to suggest
                shares = np.nan_to_num(softmax(block.scores, axis=1)).T
            found[:3, pairs] = [(each @ shares)[places[pairs], rows] for each in wordings]
            found[3, pairs] = block.probabilities(rows, columns[pairs])
        return found

    def _telling(self, queries: Mapping[Hashable, Array]) -> dict[Hashable, Array]:
        """The queries without the labels that tell no annotated node from another."""
        taxonomy = self.problem.taxonomy
        tells = taxonomy.ancestors @ self.information > 0
        asked = np.unique(np.concatenate(list(queries.values())))
        silent = listed(taxonomy.names[asked[~tells[asked]]])
        reason = "a root says nothing, nor does a label that fits all annotated nodes alike"
        kept = {name: own[tells[own]] for name, own in queries.items() if tells[own].any()}
        if not kept:
            raise InputError(
                f"there is nothing to rank by in {silent}: {reason}. Add a more specific label"
            )
        if silent:
            log.warning("Left out of the queries: %s. For a search, %s.", silent, reason)
        if empty := listed(name for name in queries if name not in kept):
            log.warning("These queries have no other label, and get no ranking: %s.", empty)
        return kept


def _shares(rows: csr_array) -> csr_array:
    """Rows that sum to 1, or else to 0."""
    return csr_array(diags_array(1 / np.maximum(rows.sum(axis=1), 1e-20)) @ rows)


def _with_chance(name: object, probability: float) -> str:
    return str(name) if np.isnan(probability) else f"{name} ({probability:.2g})"
