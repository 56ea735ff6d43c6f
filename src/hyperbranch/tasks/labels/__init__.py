"""Predicting the labels that a node's annotations lack."""
