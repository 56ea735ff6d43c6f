"""The simple methods, by task."""
