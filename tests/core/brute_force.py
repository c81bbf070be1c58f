"""Weighted fits with an intercept, and their leave-one-out residuals, from the definitions."""

import numpy as np

from ridgeless import EarlyStopping, Ridge, WeightedNorm


class Tikhonov2:
    """A user's own filter: ridge, applied a second time to its residuals."""

    def gains(self, s):
        return (1 - (1 / (s**2 + 1)) ** 2) / s


def compute_matrix(X, estimator):
    """The B of an estimator, without a decomposition where there is a formula."""
    n, p = X.shape
    if isinstance(estimator, WeightedNorm):
        W = np.asarray(estimator.weight)
        T = np.linalg.inv(np.linalg.cholesky((W if W.ndim == 2 else np.diag(W))[:p, :p])).T
        return T @ compute_matrix(X @ T, None)
    if isinstance(estimator, EarlyStopping):
        B = np.zeros((p, n))
        for _ in range(estimator.steps):
            B += estimator.step_size * X.T @ (np.eye(n) - X @ B)
        return B
    if isinstance(estimator, Tikhonov2):
        B = compute_matrix(X, Ridge(1))
        return B + B @ (np.eye(n) - X @ B)
    if estimator is None or estimator.penalty == 0:
        U, s, Vt = np.linalg.svd(X, full_matrices=False)
        return Vt[s > 1e-10].T / s[s > 1e-10] @ U.T[s > 1e-10]
    return np.linalg.solve(X.T @ X + estimator.penalty * np.eye(p), X.T)


def compute_influence(X, X0, estimator=None, intercept=False, weights=None):
    """The matrix H that takes the labels to the predictions."""
    w = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    shares = intercept * w / w.sum()
    B = compute_matrix(np.sqrt(w)[:, None] * (X - shares @ X), estimator) * np.sqrt(w)
    return (X0 - shares @ X) @ B @ (np.eye(len(X)) - shares) + shares


def compute_loo_residuals(X, y, estimator=None, intercept=False, weights=None):
    w, rows = np.ones(len(X)) if weights is None else weights, np.arange(len(X))
    fits = (
        compute_influence(X[rows != i], X[i], estimator, intercept, w[rows != i]) @ y[rows != i]
        for i in rows
    )
    return y - np.array(list(fits))


def make_designs():
    rng = np.random.default_rng(0)
    wide, tall = rng.standard_normal((8, 13)) + 1, rng.standard_normal((14, 4)) + 1
    return {
        "wide": wide,
        "square": wide[:, :8],
        "one column short of square": wide[:, :7],
        "tall": tall,
        "repeated rows": wide[[0, 1, 2, 3, 3, 4, 5, 0]],
        "one-hot": np.c_[tall, np.eye(3)[np.arange(14) % 3]],
        "a constant column": np.c_[tall, np.full(14, 0.1)],
        "a feature of one row": np.c_[tall, np.eye(14)[3]],
        "a feature nearly of one row": np.c_[tall, np.eye(14)[3] + 1e-4 * np.eye(14)[4]],
        "zeros": np.zeros((3, 4)),
    }


def make_estimators(p):
    return {
        "minimum norm": None,
        "ridge": Ridge(0.3),
        "early stopping": EarlyStopping(7, 0.005),
        "own filter": Tikhonov2(),
        "diagonal norm": WeightedNorm(np.arange(1.0, p + 1)),
        "dense norm": WeightedNorm(np.eye(p) + 0.5),
    }


def make_weights(n):
    w = np.random.default_rng(1).uniform(0.2, 3, n)
    return {"equal": None, "uneven": w, "with a zero": w * (np.arange(n) != 1)}
