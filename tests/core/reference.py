"""The definitions, in mpmath, with so many digits that no care is needed."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 400
exact = np.vectorize(lambda x: mp.mpf(x if isinstance(x, mp.mpf) else float(x)), otypes=[object])


def iter_pseudoinverses(A):
    """Yield the pseudoinverse of the first 1, 2, … rows, by Greville's recursion."""
    B = np.zeros((A.shape[1], 0), dtype=object)
    for k, row in enumerate(A):
        c = row @ B
        rest = row - c @ A[:k]
        independent = rest @ rest > mp.mpf(10) ** (-3 * mp.dps // 2) * (row @ row)
        gain = rest / (rest @ rest) if independent else B @ c / mp.mpf(1 + c @ c)
        B = np.column_stack([B - np.outer(gain, c), gain])
        yield B


def compute_pinv(X):
    return list(iter_pseudoinverses(X))[-1] if len(X) <= X.shape[1] else compute_pinv(X.T).T


def compute_ridge_matrix(X, penalty):
    if penalty == 0:
        return compute_pinv(X)
    if len(X) > X.shape[1]:
        return compute_ridge_matrix(X.T, penalty).T
    inverse = mp.inverse(mp.matrix((X @ X.T).tolist()) + mp.mpf(float(penalty)) * mp.eye(len(X)))
    return X.T @ np.array(inverse.tolist())


def apply_covariance(cov, A):
    """cov · A, where the covariance may be a diagonal and may be larger than A needs."""
    k = len(A)
    return cov[:k, :k] @ A if cov.ndim == 2 else (A.T * cov[:k]).T


def compute_risk_terms(B, X, beta, test_cov, noise_cov):
    """The squared bias and variance. A short B estimates the last coefficients as zero."""
    error = -beta
    error[: len(B)] += B @ (X @ beta)
    variance = np.sum(apply_covariance(test_cov, B) * apply_covariance(noise_cov, B.T).T)
    return float(error @ apply_covariance(test_cov, error)), float(variance)


def sweep_samples(X, *rest):
    return np.transpose(
        [compute_risk_terms(B, X[: B.shape[1]], *rest) for B in iter_pseudoinverses(X)]
    )


def sweep_features(X, *rest):
    return np.transpose([compute_risk_terms(B.T, X, *rest) for B in iter_pseudoinverses(X.T)])


def sweep_penalties(penalties, X, *rest):
    return np.transpose(
        [compute_risk_terms(compute_ridge_matrix(X, penalty), X, *rest) for penalty in penalties]
    )


def iter_ridge_matrices(A, penalty):
    """Yield ridge for the first 1, 2, … rows: the top of the pseudoinverse of [A, √ρ I]."""
    widened = np.hstack([A, exact(np.eye(len(A))) * mp.sqrt(float(penalty))])
    return (B[: A.shape[1]] for B in iter_pseudoinverses(widened))


def sweep_ridge_samples(penalty, X, *rest):
    return np.transpose(
        [compute_risk_terms(B, X[: B.shape[1]], *rest) for B in iter_ridge_matrices(X, penalty)]
    )


def sweep_ridge_features(penalty, X, *rest):
    return np.transpose(
        [compute_risk_terms(B.T, X, *rest) for B in iter_ridge_matrices(X.T, penalty)]
    )
