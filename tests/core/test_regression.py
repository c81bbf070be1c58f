"""`regress` with an intercept, weights and several targets, against the definitions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeless
from core import brute_force
from core.designs import draw_correlation

pytestmark = pytest.mark.filterwarnings("error")

TOLERANCES = {"rtol": 1e-8, "atol": 1e-9}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighting", brute_force.make_weights(3))
@pytest.mark.parametrize("name", brute_force.make_designs())
def test_every_method_with_every_estimator(name, weighting, intercept):
    rng, X = np.random.default_rng(2), brute_force.make_designs()[name]
    n, p = X.shape
    y, X0, y0 = (rng.standard_normal(shape) + 2 for shape in [(n, 2), (30, p), (30, 2)])
    w, D = brute_force.make_weights(n)[weighting], draw_correlation(n, rng)
    for estimator in brute_force.make_estimators(p).values():
        model = ridgeless.regress(X, y, estimator, intercept=intercept, sample_weight=w)
        H = brute_force.compute_influence(X, X0, estimator, intercept, w)
        M = H.T @ H / len(H)
        assert_allclose(model.predict(X0), H @ y, **TOLERANCES)
        assert_allclose(X0 @ model.coefficients + model.intercept, H @ y, **TOLERANCES)
        assert_allclose(model.influence(X0), H, **TOLERANCES)
        assert_allclose(model.amplification(X0), M.diagonal(), **TOLERANCES)
        assert_allclose(model.noise_term(X0, noise_cov=D.diagonal()), np.trace(M * D), **TOLERANCES)
        terms = model.test_error(X0, y0, noise_cov=D)
        assert_allclose(terms.clean_error, np.mean((H @ y - y0) ** 2, axis=0), **TOLERANCES)
        assert_allclose(terms.total - terms.clean_error, np.sum(M * D), **TOLERANCES)


def test_the_test_error_is_the_mean_over_noisy_labels():
    rng = np.random.default_rng(3)
    X, X0 = rng.standard_normal((2, 10, 25))
    mu, y0, v = np.sin(X[:, 0]), np.sin(X0[:, 0]), rng.uniform(0, 2, 10)
    noisy = mu[:, None] + np.sqrt(v)[:, None] * rng.choice([-1, 1], (10, 20_000))
    errors = np.mean((ridgeless.regress(X, noisy, intercept=True).predict(X0).T - y0) ** 2, axis=1)
    expected = ridgeless.regress(X, mu, intercept=True).test_error(X0, y0, noise_cov=v)
    assert abs(errors.mean() - expected.total) < 4 * errors.std() / len(errors) ** 0.5
    assert expected.noise_term > 100 * errors.std() / len(errors) ** 0.5


def test_whole_weights_are_repeated_rows():
    X, y, counts = brute_force.make_designs()["tall"], np.arange(14.0), np.arange(14) % 4
    repeated = ridgeless.fit(X.repeat(counts, axis=0), y.repeat(counts), ridgeless.Ridge(2))
    assert_allclose(ridgeless.fit(X, y, ridgeless.Ridge(2), sample_weight=counts), repeated)


@pytest.mark.parametrize("shape", [(20, 50), (50, 6)])
def test_a_large_mean_costs_no_digits(shape):
    rng = np.random.default_rng(4)
    X, y = rng.integers(-50, 50, shape).astype(float), rng.standard_normal(shape[0])
    near, far = (ridgeless.regress(X + mean, y, intercept=True) for mean in (0, 1e10))
    assert_allclose(far.coefficients, near.coefficients, rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_temperature_in_two_units_is_one_feature(dtype):
    rng = np.random.default_rng(5)
    celsius = rng.normal(15, 5, 500)
    X = np.c_[celsius, celsius + 273.15, rng.standard_normal(500)].astype(dtype)
    y = celsius + rng.standard_normal(500)
    assert_allclose(ridgeless.regress(X, y, intercept=True).coefficients, [0.5, 0.5, 0], atol=0.1)


@pytest.mark.parametrize("intercept", [False, True])
def test_a_model_survives_pickling_and_later_changes_to_X(intercept):
    rng = np.random.default_rng(6)
    X, X0 = rng.standard_normal((2, 10, 20_000))
    model = ridgeless.regress(X, X[:, 0], intercept=intercept)
    expected = brute_force.compute_influence(X, X0, intercept=intercept)
    X[:] = 0
    assert_allclose(pickle.loads(pickle.dumps(model)).influence(X0), expected, **TOLERANCES)


def test_one_row_and_an_intercept():
    model = ridgeless.regress([[1, 2]], [3], intercept=True)
    assert (list(model.predict([[5, 7]])), list(model.amplification([[5, 7]]))) == ([3], [1])
