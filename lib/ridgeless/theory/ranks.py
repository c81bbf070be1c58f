"""The effective ranks of Bartlett, Long, Lugosi and Tsigler, which measure a spectrum's tail."""

import numpy as np
from numpy.typing import ArrayLike

from ridgeless._linalg.arrays import Array
from ridgeless.core.inputs import as_count, as_number
from ridgeless.theory.arguments import sort_positive_eigenvalues

RELATIVE_TOLERANCE = 1e-9  # so that r_k = bn passes despite rounding


def effective_ranks(spectrum: ArrayLike) -> tuple[Array, Array]:
    r"""Two measures of the number of directions left after the :math:`k` largest.

    With :math:`\lambda_1 \ge \lambda_2 \ge \dots`,

    .. math::

        r_k &= \frac{\sum_{j>k} \lambda_j}{\lambda_{k+1}}, \\
        R_k &= \frac{\bigl(\sum_{j>k} \lambda_j\bigr)^2}{\sum_{j>k} \lambda_j^2}.

    Parameters
    ----------
    spectrum : array
        The eigenvalues of :math:`\Sigma`, in any order. Zeros are left out.

    Returns
    -------
    r, R : array
        Entry ``k`` of each is for the tail after :math:`k` eigenvalues, from :math:`k = 0`.

    Examples
    --------
    >>> r, R = effective_ranks([4, 1, 1])
    >>> print(r, R)
    [1.5 2.  1. ] [2. 2. 1.]
    """
    values = sort_positive_eigenvalues(spectrum)
    tail_sums = np.cumsum(values[::-1])[::-1]
    tail_norms = np.hypot.accumulate(values[::-1])[::-1]  # squares of a steep tail would underflow
    return tail_sums / values, (tail_sums / tail_norms) ** 2


def critical_index(spectrum: ArrayLike, n: int, *, b: float = 1) -> int | None:
    r"""Where the head of a spectrum ends: :math:`k^* = \min\{k \ge 0 : r_k \ge bn\}`.

    If :math:`k^*` is small beside :math:`n` and :math:`b` is a large enough constant, the variance
    of the minimum-norm interpolator is, for most designs, of the order of
    :math:`\sigma^2 (k^*/n + n/R_{k^*})`.

    Parameters
    ----------
    spectrum : array
        The eigenvalues of :math:`\Sigma`, in any order.
    n : int
        The number of observations.
    b : float
        The theorem's constant, which is above 1 but not specified. So the default gives a lower
        bound on its :math:`k^*`. The book illustrates the theorem with 2.

    Returns
    -------
    int or None
        ``None`` if no :math:`r_k` reaches :math:`bn`, in which case :math:`k^* = \infty`.

    Examples
    --------
    >>> critical_index([9, 9] + [0.1] * 50, n=20)
    2
    """
    if as_number(b, "b") <= 0:
        raise ValueError(f"b must be positive, but it is {b}")
    r, _ = effective_ranks(spectrum)
    meets_threshold = r >= b * as_count(n, "n", 1) * (1 - RELATIVE_TOLERANCE)
    return int(meets_threshold.argmax()) if meets_threshold.any() else None
