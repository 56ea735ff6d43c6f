"""`kernel-ridge`: ridge regression on a weighted sum of kernels, one for each source."""
