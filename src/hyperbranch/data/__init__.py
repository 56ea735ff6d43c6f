"""Graphs, taxonomies, annotations and splits: arrays and ids, no files."""
