"""Solving the system (K + λI)·x = y of ridge regression, exactly or by conjugate gradients."""

from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_int
from typing import TypeAlias

import numpy as np
from numba.extending import get_cython_function_address

from hyperbranch.data.stored import Array

Product: TypeAlias = Callable[[Array], Array]
"""A function that multiplies columns by a symmetric matrix K, which need never be formed."""

FEW_ROWS = 8
"""For so few right-hand sides, solving the system takes far less time than inverting it."""
_SOLVED = 1e-20


def ridge_factor(gram: Array, ridge: float) -> Array:
    """The Cholesky factor of `gram` + ridge·I, in the lower triangle.

    Only the lower triangle of `gram` is read, and `gram` is overwritten.
    """
    factor = np.ascontiguousarray(gram)
    factor[np.diag_indices_from(factor)] += ridge
    _lapack("potrf", len(factor), factor, len(factor))
    return factor


def solve_with(factor: Array, rows: Array) -> Array:
    """The rows times the inverse of the matrix that has this Cholesky factor."""
    solved, size = np.array(rows, factor.dtype, order="C"), len(factor)
    _lapack("potrs", size, len(solved), factor, size, solved, size)
    return solved


def ridge_inverse(gram: Array, ridge: float) -> Array:
    """(`gram` + ridge·I)⁻¹, in the precision of `gram`, which is used as by `ridge_factor`."""
    return inverse_from(ridge_factor(gram, ridge))


def inverse_from(factor: Array) -> Array:
    """The inverse of a matrix from its Cholesky factor, which is overwritten."""
    inverse, size = factor, len(factor)
    _lapack("potri", size, inverse, size)
    for row in range(size):  # LAPACK fills one triangle
        inverse[row, row:] = inverse[row:, row]
    return inverse


def _lapack(routine: str, *arguments: int | Array) -> None:
    """Call SciPy's LAPACK on C-ordered arrays, whose lower triangle is Fortran's upper one.

    `scipy.linalg` holds the GIL through these routines, which would stop every other member.
    """
    if 0 in (each for each in arguments if isinstance(each, int)):
        return
    dtype = next(each.dtype for each in arguments if isinstance(each, np.ndarray))
    name = {"float32": "s", "float64": "d"}[dtype.name] + routine
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    pointers = [byref(c_int(each)) if isinstance(each, int) else each.ctypes for each in arguments]
    CFUNCTYPE(None)(address)(b"U", *pointers, byref(status := c_int()))
    if status.value:
        raise np.linalg.LinAlgError(f"{name} failed with the status {status.value}")


def conjugate_gradients(
    product: Product, ridges: Array | float, targets: Array, steps: int, tolerance: float = 0.0
) -> tuple[Array, Array]:
    """The x that nearly solves (K + diag(ridges))·x = targets, and K·x.

    All columns are solved side by side, which SciPy's `cg` cannot do.

    Args:
        product: multiplies by K. The preconditioner assumes that K's diagonal is near 1.
        ridges: one number, or one for each entry of `targets`.
        targets: (rows, columns).
        steps: the most times to multiply by K.
        tolerance: stop once the residual has shrunk to this share of its first length.
    """
    preconditioner = 1 / (1 + ridges)
    solution, fitted, residual = np.zeros_like(targets), np.zeros_like(targets), targets.copy()
    direction = preconditioner * residual
    error = _dots(residual, direction)
    small_enough = max(tolerance**2 * error.sum(), 2 * _SOLVED * len(error))
    for _ in range(steps):
        if error.sum() <= small_enough:
            break
        similar = product(direction)
        image = similar + ridges * direction
        length = error / _dots(direction, image)
        solution += length * direction
        fitted += length * similar
        residual -= length * image
        scaled = preconditioner * residual
        error, previous = _dots(residual, scaled), error
        direction = scaled + error / previous * direction
    return solution, fitted


def _dots(left: Array, right: Array) -> Array:
    """Each column's dot product, kept above zero for a column that is already solved."""
    return np.maximum(np.einsum("ij,ij->j", left, right), _SOLVED)
