"""What shallow embeddings share. Each learns one table of free vectors, by Numba kernels."""
