"""The risk of each estimator, and its terms, against the definitions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.designs import draw_correlation
from ridgeless import Covariance, EarlyStopping, Ridge, WeightedNorm, fit, risk

pytestmark = pytest.mark.filterwarnings("error")

W = [[1, 0, 1], [0, 1, 1]]
FORMS = ("scalar", "vector", "matrix", "singular", "checked", "points")


@pytest.mark.parametrize(
    ("X", "test_cov", "beta", "noise_cov", "squared_bias", "variance"),
    [
        ([[1, 0, 0], [0, 1, 0]], [4, 1, 0.01], [1, 2, 3], 0, 0.09, 0),
        ([[1, 0, 0], [0, 1, 0]], [4, 1, 0.01], [1, 2, 0], 0, 0, 0),
        ([[2, 0, 0], [0, 0.5, 0]], [3, 2, 0.1], [1, -1, 2], 0.04, 0.4, 0.35),
        ([[0, 2, 0], [0, 0, 0.5]], [3, 2, 0.1], [1, -1, 2], 0.04, 3, 0.036),
        (W, [4, 1, 1], [1, 1, 1], [1, 4], 2 / 3, 6),
        (W, [4, 1, 1], [1, 1, 1], [4, Fraction(1)], 2 / 3, 9),
        (W, [4, 1, 1], [1, 1, 1], [[1, 1], [1, 4]], 2 / 3, 4),
        (W, 0, [1, 1, 1], 1, 0, 0),
    ],
)
def test_worked_examples(X, test_cov, beta, noise_cov, squared_bias, variance):
    result = risk(X, beta, test_cov=test_cov, noise_cov=noise_cov)
    assert (result.squared_bias, result.variance) == pytest.approx((squared_bias, variance))
    assert result.response_risk(0.5) == pytest.approx(squared_bias + variance + 0.5)


def make_covariance(form, size, rng):
    """A covariance as a user would pass it, and as a matrix."""
    if form in ("scalar", "vector"):
        value = 0.7 if form == "scalar" else rng.uniform(0.1, 2, size)
        return value, value * np.eye(size)
    root = rng.standard_normal((size, 2 if form == "singular" else 2 * size))
    matrix = root @ root.T
    if form == "points":
        return Covariance.from_points(root.T[:6]), root[:, :6] @ root.T[:6] / 6
    return Covariance(matrix) if form == "checked" else matrix, matrix


def iter_estimators(X, rng):
    """Yield each estimator with its matrix, written out from the definition."""
    n, p = X.shape
    yield None, np.linalg.pinv(X, rcond=1e-10)
    yield Ridge(0), np.linalg.pinv(X, rcond=1e-10)
    for penalty in 0.3, -0.01:
        yield Ridge(penalty), np.linalg.solve(X.T @ X + penalty * np.eye(p), X.T)
    B = np.zeros((p, n))
    for steps in range(4):
        yield EarlyStopping(steps, 0.05), B
        B = B + 0.05 * X.T @ (np.eye(n) - X @ B)
    for form in "vector", "matrix":
        weight, matrix = make_covariance(form, p, rng)
        T = np.linalg.inv(np.linalg.cholesky(matrix)).T
        yield WeightedNorm(weight), T @ np.linalg.pinv(X @ T, rcond=1e-10)
    for B in rng.standard_normal((p, n)), np.linalg.pinv(X, rcond=1e-10):
        yield B, B


@pytest.mark.slow
@pytest.mark.parametrize(("test_form", "noise_form"), list(itertools.product(FORMS, FORMS)))
@pytest.mark.parametrize(("n", "p", "rank"), [(4, 9, 4), (9, 4, 4), (5, 8, 3), (8, 5, 3)])
def test_every_estimator_and_form_of_covariance(n, p, rank, test_form, noise_form):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    beta, y = rng.standard_normal(p), rng.standard_normal(n)
    (test_cov, Sigma), (noise_cov, D) = (
        make_covariance(test_form, p, rng),
        make_covariance(noise_form, n, rng),
    )
    for estimator, B in iter_estimators(X, rng):
        result = risk(X, beta, test_cov=test_cov, noise_cov=noise_cov, estimator=estimator)
        a, M = B @ X @ beta - beta, B.T @ Sigma @ B
        close = {"rtol": 1e-9, "atol": 1e-9}
        assert_allclose(fit(X, y, estimator), B @ y, **close)
        assert_allclose(
            [result.squared_bias, result.variance], [a @ Sigma @ a, np.sum(M * D)], **close
        )
        assert (result.rank, result.interpolates) == (rank, np.allclose(X @ B, np.eye(n)))

        terms = result.by_direction
        U, values = terms.directions, terms.eigenvalues
        assert_allclose(U.T @ Sigma @ U, np.diag(values), **close)
        assert_allclose(terms.squared_bias, values * (U.T @ a) ** 2, **close)
        assert_allclose(terms.variance, values * np.diag(U.T @ B @ D @ B.T @ U), **close)

        labels = result.by_observation
        assert_allclose(labels.amplification, np.diag(M), **close)
        assert_allclose(labels.variance, np.diag(M * D), **close)
        assert_allclose(labels.cross, np.sum(M * D) - np.trace(M * D), **close)


def test_the_order_of_directions():
    def get_eigenvalues(test_cov):
        return risk(W, [1, 1, 1], test_cov=test_cov, noise_cov=1).by_direction.eigenvalues

    assert (
        list(get_eigenvalues([1, 3, 2])) == list(get_eigenvalues(np.diag([1, 3, 2]))) == [1, 3, 2]
    )
    assert_allclose(get_eigenvalues([[2, 1, 0], [1, 2, 0], [0, 0, 5]]), [5, 3, 1])


def test_terms_add_up_when_a_dense_covariance_has_mixed_units():
    rng = np.random.default_rng(1)
    units = 10.0 ** rng.uniform(-15, 15, 12)
    X, test_cov = (
        rng.standard_normal((6, 12)) * units,
        draw_correlation(12, rng) * np.outer(units, units),
    )
    result = risk(X, 1 / units, test_cov=test_cov, noise_cov=1)
    assert result.by_direction.variance.sum() == pytest.approx(result.variance, rel=1e-9)
    assert result.by_direction.squared_bias.sum() == pytest.approx(result.squared_bias, rel=1e-9)


def test_early_stopping_with_a_tiny_singular_value_or_very_many_steps():
    X = np.diag([1, 1e-12])
    assert_allclose(fit(X, [1, 1], EarlyStopping(10, 0.5)), [1 - 0.5**10, 5e-12], rtol=1e-12)
    assert_allclose(fit(X, [1, 1], EarlyStopping(10**30, 0.5)), [1, 1e12], rtol=1e-12)


@pytest.mark.parametrize("decay", [0, 1, 2, 3, 6])
def test_power_laws_cross_each_path(decay):
    rng = np.random.default_rng(2)
    spectrum = np.arange(1.0, 401) ** -decay
    X = rng.standard_normal((80, 400)) * np.sqrt(spectrum)
    expected = spectrum @ np.sum(np.linalg.pinv(X) ** 2, axis=1)
    result = risk(X, np.ones(400), test_cov=spectrum, noise_cov=1)
    assert result.variance == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_a_variance_beyond_the_range_of_a_float_is_infinite(seed):
    X = np.random.default_rng(seed).standard_normal((2, 3)) * 1e-200
    assert risk(X, [1, 1, 1], test_cov=np.eye(3) + 1, noise_cov=np.eye(2) + 1).variance == np.inf


def test_display():
    result = risk(W, [1, 1, 1], test_cov=[4, 1, 1], noise_cov=[1, 4])
    assert repr(result) == (
        "Risk(squared_bias=0.666667, variance=6, total=6.66667, rank=2, interpolates=True)"
    )
    assert "squared bias</th><td>0.666667</td>" in result._repr_html_()


def test_later_changes_to_the_arguments_never_give_wrong_terms():
    X, beta, variances = np.array(W, dtype=float), np.ones(3), np.array([4.0, 1, 1])
    result = risk(X, beta, test_cov=variances, noise_cov=1)
    X[:], beta[:], variances[:] = 7, 7, 7
    assert_allclose(result.by_observation.amplification, [2, 1])

    large = np.random.default_rng(3).standard_normal((10, 20_000))
    result = risk(large, np.ones(20_000), test_cov=1, noise_cov=1)
    large[3, 5] = 0
    with pytest.raises(ValueError, match="X has been changed"):
        _ = result.by_direction
