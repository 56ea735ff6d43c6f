"""How work runs: compiled kernels, threads, clusters and progress bars."""
