"""What the report calls each task, method, measure and column, for a reader new to them."""

from typing import NamedTuple

PREDICTED = {
    "classes": "The class of each node that has none, from the network and the classes that are "
    "known.",
    "links": "Which pairs of nodes are likely to be linked, although the network has no edge "
    "between them.",
    "labels": "Which labels of the taxonomy each node is likely to have, although no annotation "
    "says so yet.",
}

METHODS = {
    "auto": "compares several methods, and takes the best of them or a blend",
    "khgcn": "κHGCN, a hyperbolic graph network that weighs neighbours by curvature and attention",
    "khime": "a graph network that gives each node several points in hyperbolic space, near the "
    "labels that it is likely to have",
    "hime": "HIME, which places nodes and the taxonomy in hyperbolic space, with several points "
    "for each node",
    "euhime": "HIME in flat space",
    "rhime": "HIME with a free vector for each node's links",
    "poincare": "one point for each node in the Poincaré ball, after Nickel and Kiela",
    "lorentz": "one point for each node on the hyperboloid, after Nickel and Kiela",
    "node2vec": "one vector for each node, learned from random walks over the network",
    "pte": "one vector for each node, learned from its neighbours and its labels in turn",
    "graphgan": "one vector for each node, learned by proposing neighbours that pass for true ones",
    "taxogan": "as graphgan, and it also chooses labels from the top of the taxonomy down",
    "joie": "places nodes and labels in two spaces, and learns a map from one to the other",
    "kgcn": "κGCN, a graph network that learns whether its space is hyperbolic or spherical",
    "euc": "one free vector for each node, in flat space",
    "hyp": "one free vector for each node, in hyperbolic space",
    "gcn": "a graph convolutional network in flat space",
    "sgc": "a linear model on features that are averaged over the neighbourhood",
    "sage": "GraphSAGE, a graph network that keeps a node apart from its neighbours' mean",
    "gat": "a graph network that weighs neighbours by attention, in flat space",
    "curvgn": "a graph network that weighs neighbours by curvature, in flat space",
    "hgcn": "a hyperbolic graph network that weighs neighbours by attention",
    "lgcn": "a graph network that takes centroids on the hyperboloid",
    "mlp": "a neural network on a node's own features, which ignores the edges",
    "boosted": "gradient-boosted trees, on figures that describe the neighbourhood",
    "boosted-random": "as boosted, and it learns from edges hidden at random, not from the newest",
    "logistic": "logistic regression on features that are averaged over the neighbourhood",
    "label-propagation": "spreads the known classes along the edges",
    "majority": "gives every node the commonest class",
    "degree-product": "favours pairs of nodes that both have many edges",
    "resource-allocation": "counts shared neighbours, and gives hubs less weight",
    "pagerank": "favours the nodes that a short random walk from the node often reaches",
    "three-step-walk": "favours what the nodes most like this one are linked to",
    "recent-activity": "favours the nodes that gained edges lately",
    "reciprocity": "favours a link back to a node that links to this one",
    "frequency": "suggests the commonest labels, whatever the node",
    "vote": "suggests the labels that a node's neighbours have",
    "spectral": "ridge regression on the node's position in the network",
    "kernel-ridge": "gives a node the labels of the nodes that resemble it, by all sources",
    "ease": "suggests labels that tend to go with those that the node already has",
    "ease-closure": "as ease, and it also counts the labels above the node's own",
}


class Measure(NamedTuple):
    title: str
    meaning: str = ""


_MEASURES = {
    "accuracy": Measure("Accuracy", "the share of held-out nodes whose class came out right"),
    "macro_f1": Measure(
        "Macro F1", "the balance of precision and recall, with each class counting the same"
    ),
    "balanced_accuracy": Measure(
        "Balanced accuracy", "the share that came out right, with each class counting the same"
    ),
    "auroc": Measure(
        "AUROC", "the chance that a true case ranks above a false one. Guessing gives 0.5"
    ),
    "ap": Measure(
        "AP", "average precision: the share of true cases among those ranked at or above a true one"
    ),
    "mrr": Measure(
        "MRR",
        "mean reciprocal rank: 1 if each hidden answer came first in its node's list, and 0.5 if "
        "each came second",
    ),
    "hits@10": Measure("Hits@10", "the share of hidden answers that were in their node's top 10"),
    "recall@10": Measure("Recall@10", "the share of hidden links that were in their node's top 10"),
    "fmax": Measure(
        "Fmax", "the best balance of precision and recall, for nodes that have no known label"
    ),
}


def measure(name: str) -> Measure:
    return _MEASURES.get(name, Measure(name))


COLUMNS = {
    "classes": {
        "probability": "the chance that the node has this class",
        "support": "how many of the node's neighbours have it too",
    },
    "links": {
        "probability": "the chance of a link, if a tenth as many links are missing as there are "
        "edges",
        "support": "the neighbours that the two nodes share, then any other path or network that "
        "joins them",
        "score": "the model's raw output, which orders the pairs",
        "rank": "the place among the best of the whole network",
    },
    "labels": {
        "exact_probability": "the chance that this very label is among the missing annotations, "
        "if they are like those that were held out",
        "probability": "the chance that the label, or one below it, is among the missing "
        "annotations. For a node that has none, it assumes that the node gains some",
        "support": "how many of the node's partners, or neighbours, have the label, how many "
        "would by chance, and the neighbours and known labels that speak for it",
        "label_size": "the number of nodes that have the label",
        "label_ap": "the label's held-out average precision, from 0 to 1",
        "recorded": "the evidence codes under which the input already holds the pair",
        "score": "the model's raw output",
        "rank": "the place among the best of the whole network",
        "degree": "the node's number of neighbours",
        "known_labels": "the number of the node's annotations",
    },
}
