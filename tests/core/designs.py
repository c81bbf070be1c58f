"""Hard problems, built by crossing a shape, a structure, scales and covariances."""

import numpy as np

from core.reference import exact

SHAPES = {"wide": (7, 16), "square": (9, 9), "tall": (16, 7)}


def _repeat_rows(A, rng):
    rows = np.arange(len(A))
    rows[[2, 3, -1]] = 0, 1, rng.integers(len(A) - 1)
    return A[rows]


def _make_low_rank(A, rng):
    rank = min(A.shape) * 2 // 3
    return exact(rng.standard_normal((len(A), rank))) @ A[:rank]


def _make_sparse(A, rng):
    return A * (rng.random(A.shape) < 0.4)


def _make_one_hot(A, rng):
    """An intercept beside a full set of indicators, which sum to it."""
    A = A.copy()
    A[:, 0], A[:, 1:4] = exact(1), exact(np.eye(3)[rng.integers(3, size=len(A))])
    return A


# Each acts on the matrix before its rows and columns are scaled.
STRUCTURES = {
    "generic": lambda A, rng: A,
    "parallel rows": _repeat_rows,
    "parallel columns": lambda A, rng: _repeat_rows(A.T, rng).T,
    "low rank": _make_low_rank,
    "sparse": _make_sparse,
    "sparse parallel rows": lambda A, rng: _repeat_rows(_make_sparse(A, rng), rng),
    "integers": lambda A, rng: exact(rng.integers(-1, 2, A.shape)),
    "one-hot": _make_one_hot,
}
# Each acts after scaling, so the copies are exact.
COPIES = {
    "repeated rows": _repeat_rows,
    "repeated columns": lambda A, rng: _repeat_rows(A.T, rng).T,
}
# Each gives the scales of the rows and of the columns.
SCALES = {
    "none": lambda n, p, rng: (np.ones(n), np.ones(p)),
    "mild": lambda n, p, rng: (np.ones(n), np.exp(-np.arange(p))),
    "steep": lambda n, p, rng: (np.ones(n), np.exp(-4 * np.arange(p))),
    "rising": lambda n, p, rng: (np.ones(n), np.exp(-4 * np.arange(p))[::-1]),
    "shuffled": lambda n, p, rng: (np.ones(n), np.exp(-4 * rng.permutation(p))),
    "units": lambda n, p, rng: (np.ones(n), 10.0 ** rng.choice([-12, -3, 0, 9], p)),
    "rows": lambda n, p, rng: (rng.permutation(np.logspace(0, -20, n)), np.ones(p)),
    "both": lambda n, p, rng: (
        rng.permutation(np.logspace(0, -20, n)),
        np.exp(-4 * rng.permutation(p)),
    ),
    "huge": lambda n, p, rng: (np.ones(n), np.full(p, 1e100)),
    "tiny": lambda n, p, rng: (np.ones(n), np.full(p, 1e-100)),
}
COVARIANCES = ("matched", "flat", "dense")


def draw_correlation(size, rng):
    A = rng.standard_normal((size, 2 * size))
    return A @ A.T / (2 * size)


def make_problem(shape, structure, scales, covariances, seed):
    """Return X in mpmath numbers, and β, Σ and D in floats.

    Rounding X to floats disturbs each entry by a part in 1e16. That must not be taken for rank.
    """
    rng = np.random.default_rng(seed)
    n, p = shape
    rows, columns = SCALES[scales](n, p, rng)
    A = STRUCTURES.get(structure, lambda A, rng: A)(exact(rng.standard_normal(shape)), rng)
    X = A * exact(rows)[:, None] * exact(columns)
    if structure in COPIES:
        index = COPIES[structure](np.arange(n * p).reshape(n, p), rng)
        X, rows, columns = X.ravel()[index], rows[index[:, 0] // p], columns[index[0] % p]
    beta = rng.standard_normal(p)
    if covariances == "flat":
        return X, beta, rng.uniform(0.5, 2, p), rng.uniform(0.5, 2, n)
    if covariances == "matched":
        return X, beta / columns ** rng.integers(2), columns**2, rows**2
    test_cov = draw_correlation(p, rng) * np.outer(columns, columns)
    return X, beta, test_cov, draw_correlation(n, rng) * np.outer(rows, rows)
