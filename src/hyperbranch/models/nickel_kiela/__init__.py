"""Nickel and Kiela's embeddings: one point a node, under a softmax of minus the distance."""
