"""Readers, table writers and the model archive."""
