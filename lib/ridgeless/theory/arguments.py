"""Validation and broadcasting of the formulas' arguments."""

import numpy as np
from numpy.typing import ArrayLike

from ridgeless._linalg.arrays import Array
from ridgeless.core.inputs import as_spectrum


def as_eigenvalues(spectrum: ArrayLike) -> Array:
    """Return `spectrum` as a vector of eigenvalues, not all zero, in the order given."""
    values = as_spectrum(spectrum, "spectrum")
    if not values.any():
        raise ValueError("spectrum must hold a positive eigenvalue, but it has none")
    return values


def sort_positive_eigenvalues(spectrum: ArrayLike) -> Array:
    """Return the positive eigenvalues in `spectrum`, largest first."""
    values = as_eigenvalues(spectrum)
    return np.sort(values[values > 0])[::-1]


def broadcast_arguments(**arrays: Array) -> tuple[Array, ...]:
    """Broadcast `arrays` to one shape, or raise ValueError with their names and shapes."""
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays.items() if a.ndim)
        raise ValueError(f"these shapes must broadcast together, but do not: {shapes}") from None
