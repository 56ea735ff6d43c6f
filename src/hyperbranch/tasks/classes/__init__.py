"""Predicting the one class of a node."""
