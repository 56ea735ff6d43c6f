"""HIME (Fan and Ma): several branches a node for its labels, and one root for its links."""
