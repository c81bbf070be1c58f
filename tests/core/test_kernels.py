"""Kernels against explicit features and against mpmath. A fit is accurate, or it is refused."""

import re

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import ridgeless
from core import brute_force
from core.reference import exact, mp
from ridgeless import EarlyStopping, Ridge, leave_one_out, regress
from ridgeless.core import held_out

pytestmark = pytest.mark.filterwarnings("error")

TOLERANCES = {"rtol": 1e-6, "atol": 1e-7}


def evaluate_linear(A, B):
    return A @ B.T


def make_gaussian_kernel(gamma):
    return lambda A, B: np.exp(-gamma * np.sum((A[:, None] - B) ** 2, axis=2))


@pytest.mark.slow
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighting", brute_force.make_weights(3))
@pytest.mark.parametrize(
    "name", [name for name in brute_force.make_designs() if "nearly" not in name]
)
def test_the_linear_kernel_gives_what_the_features_give(name, weighting, intercept):
    rng, X = np.random.default_rng(2), brute_force.make_designs()[name]
    n, p = X.shape
    y, X0, w = (
        rng.standard_normal((n, 2)),
        rng.standard_normal((9, p)),
        brute_force.make_weights(n)[weighting],
    )
    for estimator in (
        None,
        Ridge(0.3),
        Ridge(-1e-4),
        EarlyStopping(7, 0.005),
        brute_force.Tikhonov2(),
    ):
        options = {"estimator": estimator, "intercept": intercept, "sample_weight": w}
        H = brute_force.compute_influence(X, X0, estimator, intercept, w)
        residuals = brute_force.compute_loo_residuals(X, y, estimator, intercept, w)
        for inputs, points, kernel in (X, X0, evaluate_linear), (X @ X.T, X0 @ X.T, "precomputed"):
            model = regress(inputs, y, kernel=kernel, **options)
            assert_allclose(model.influence(points), H, **TOLERANCES)
            assert_allclose(model.predict(points), H @ y, **TOLERANCES)
            assert_allclose(X0 @ X.T @ model.coefficients + model.intercept, H @ y, **TOLERANCES)
            assert_allclose(model.amplification(points), np.mean(H**2, axis=0), **TOLERANCES)
            assert_allclose(
                model.noise_term(points, noise_cov=2), 2 * np.sum(H**2) / 9, **TOLERANCES
            )
            assert_allclose(
                leave_one_out(inputs, y, kernel=kernel, **options), residuals, **TOLERANCES
            )


def compute_reference(x, x0, y, gamma, penalty):
    """The amplifications and leave-one-out residuals of the Gaussian kernel, with 400 digits."""
    K, K0 = (np.vectorize(mp.exp)(-gamma * (exact(a) - exact(x).T) ** 2) for a in (x, x0))
    Q = np.array(mp.inverse(mp.matrix(K.tolist()) + penalty * mp.eye(len(x))).tolist())
    return np.mean((K0 @ Q).astype(float) ** 2, axis=0), (Q @ y / Q.diagonal()).astype(float)


@pytest.mark.slow
def test_a_gaussian_kernel_is_accurate_until_it_is_refused():
    rng = np.random.default_rng(0)
    x, x0, y = (
        np.linspace(0, 1, 16)[:, None] + rng.normal(0, 0.01, (16, 1)),
        rng.random((9, 1)),
        rng.random(16),
    )
    conditions, refused = [], []
    for gamma in np.geomspace(1e-3, 100, 31):
        kernel = make_gaussian_kernel(gamma)
        try:
            actual = (
                regress(x, y, kernel=kernel).amplification(x0),
                leave_one_out(x, y, kernel=kernel),
            )
            penalty = 0
            conditions.append(np.linalg.cond(kernel(x, x)))
        except ValueError as error:  # the penalty that it suggests must work
            penalty = float(re.search(r"ill-conditioned.*at least (\S+),", str(error))[1])
            model = regress(x, y, Ridge(penalty), kernel=kernel)
            actual = model.amplification(x0), leave_one_out(x, y, penalty, kernel=kernel)
            refused.append(gamma)
        for ours, right in zip(actual, compute_reference(x, x0, y, gamma, penalty), strict=True):
            assert_allclose(ours, right, atol=2e-3 * np.abs(right).max())
    assert max(conditions) > 1e10  # whose square no float could hold
    assert len(refused) > 15


def test_repeated_points_are_averaged_even_if_the_rest_is_ill_conditioned():
    x, x0, y = np.linspace(0, 1, 12)[:, None], np.array([[0.33]]), np.cos(np.arange(12))
    assert np.linalg.cond(make_gaussian_kernel(5)(x, x)) > 1e9
    twice = regress(
        np.vstack([x, x[:2]]),
        np.r_[y + np.eye(12)[0], y[0] - 1, y[1]],
        kernel=make_gaussian_kernel(5),
    )
    assert_allclose(
        twice.predict(x0), regress(x, y, kernel=make_gaussian_kernel(5)).predict(x0), rtol=1e-4
    )


def test_the_choice_of_a_penalty_passes_over_those_that_cannot_be_trusted():
    x = np.linspace(0, 1, 50)[:, None]
    y, kernel = (
        np.sin(5 * x[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 50),
        make_gaussian_kernel(3),
    )
    choice = ridgeless.choose_penalty(x, y, [0, 1e-16, 1e-3, 1], kernel=kernel)
    assert list(np.isinf(choice.errors)) == [True, True, False, False]
    assert ridgeless.choose_penalty(x, y, kernel=kernel).error < choice.error < 0.02
    with pytest.raises(ValueError, match="ill-conditioned"):
        ridgeless.choose_penalty(x, y, [0], kernel=kernel)
    with pytest.raises(ValueError, match="ill-conditioned"):
        regress(x, y, EarlyStopping(10**18, 0.01), kernel=kernel)


def test_a_float32_gram_matrix_is_judged_in_its_own_precision():
    X, y = brute_force.make_designs()["tall"], np.arange(14.0)
    K = (X @ X.T).astype(np.float32)
    assert_allclose(
        regress(K, y, kernel="precomputed").predict(K), X @ ridgeless.fit(X, y), rtol=1e-4
    )


def test_the_laplace_kernel_passes_on_two_thirds_of_the_noise():
    rng = np.random.default_rng(0)
    x, x0 = rng.random((800, 1)), rng.random((4000, 1))
    model = regress(x, np.zeros(800), kernel=lambda A, B: np.exp(-np.abs(A - B.T)))
    assert model.noise_term(x0, noise_cov=1) == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(2, 3), {}, "must be square"),
        ([[1, 0.5], [0, 1]], {}, "must be symmetric"),
        ([[1, 2], [2, 1]], {}, "not positive semidefinite: it has the eigenvalue -1"),
        ([[1, np.nan], [np.nan, 1]], {}, "NaN"),
        (np.eye(2), {"estimator": Ridge(-1)}, "penalty must be above -1"),
        (np.eye(2), {"estimator": ridgeless.WeightedNorm(1)}, "estimator must be Ridge"),
        (np.eye(2), {"kernel": "rbf"}, "kernel must be a function"),
        (np.eye(2), {"kernel": lambda a, b: np.sum(a * b)}, "must return a matrix"),
    ],
)
def test_bad_kernels_are_named(X, options, message):
    for function in regress, leave_one_out:
        with pytest.raises(ValueError, match=message):
            function(X, [1, 2], **{"kernel": "precomputed"} | options)


def test_a_kernel_of_sparse_inputs_always_gets_them_sparse():
    X = scipy.sparse.eye_array(4, format="csr")
    model = regress(X, np.arange(4), kernel=lambda A, B: (A @ B.T).toarray())
    assert_allclose(model.predict(X[[2]]), [2])


def test_repeated_points_and_a_tiny_penalty_need_no_refits(monkeypatch):
    x, y = np.arange(40.0)[[*range(40), 0, 1], None], np.cos(np.arange(42))
    K = np.exp(-np.abs(x - x.T))
    expected = leave_one_out(K, y, 1e-6, kernel="precomputed")
    monkeypatch.setattr(held_out.RidgeFits, "predict", None)
    assert_allclose(leave_one_out(K, y, 1e-10, kernel="precomputed"), expected, atol=1e-4)
