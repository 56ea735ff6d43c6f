"""Functions from `exp`, `log` and `sqrt` alone, which NumPy vectorises on every processor.

Its own `arcsinh`, `log1p` and `logaddexp` need AVX-512 for that, and else take five times as long.
"""

import numpy as np

from hyperbranch.data.stored import Array


def arcsinh(values: Array) -> Array:
    """Near 0, the error is that of rounding a number near 1."""
    sums = values * values
    sums += 1
    np.sqrt(sums, out=sums)
    sums += np.abs(values)
    return np.copysign(np.log(sums, out=sums), values, out=sums)


def softplus_and_slope(values: Array) -> tuple[Array, Array]:
    """log(1 + exp(x)), and its derivative, which is the logistic function."""
    small = np.exp(-np.abs(values))
    sums = 1 + small
    lost = small - (sums - 1)  # in rounding the sum
    logs = np.log(sums) + lost / sums
    return logs + np.maximum(values, 0), np.maximum(small, values > 0) / sums
