"""Scripts that print the tables in docs/. Run one as `python -m benchmarks.NAME`."""
