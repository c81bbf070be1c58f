"""The exact Gaussian formula and its limit, against known values and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeless
from ridgeless.theory import deterministic_equivalent, gaussian_risk, isotropic_limit


def compute_uniform_signal_risk(p):
    """Return the risk for 20 rows and the first p of 100 features with equal coefficients."""
    return gaussian_risk(20, p, signal=p / 100, omitted=1 - p / 100, noise_var=0.25)


def test_known_values_on_each_side_of_the_peak():
    assert_allclose(
        compute_uniform_signal_risk(np.array([10, 40])).total, [2.1778, 1.6947], atol=5e-5
    )


def test_the_mean_is_infinite_within_one_of_the_threshold():
    p = np.arange(101)
    assert list(p[np.isinf(compute_uniform_signal_risk(p).total)]) == [19, 20, 21]


def test_each_term_agrees_with_simulation():
    n, beta = 12, np.linspace(0.4, 0.1, 30)
    simulated = ridgeless.average_curve(
        lambda X: ridgeless.risk_by_features(X, beta, test_cov=1, noise_cov=0.25),
        spectrum=np.ones(30),
        n=n,
        designs=300,
        seed=0,
    )
    p, signal = np.arange(1, 31), np.cumsum(beta**2)
    exact = gaussian_risk(n, p, signal=signal, omitted=signal[-1] - signal, noise_var=0.25)
    for term in ("squared_bias", "variance"):
        error = getattr(simulated.mean, term) - getattr(exact, term)
        assert (abs(error) < 4 * getattr(simulated.standard_error, term))[abs(p - n) > 3].all()


def test_without_noise_there_is_no_peak():
    risk = gaussian_risk(20, [19, 20, 21], signal=1, noise_var=0)
    assert_allclose(risk.total, [0, 0, 1 / 21])
    assert_allclose(isotropic_limit([0.5, 1, 2], signal=1, noise_var=0).total, [0, 0, 0.5])


def test_with_no_rows_or_no_features_the_fit_is_zero():
    assert gaussian_risk(0, 1, signal=2, omitted=1, noise_var=5).total == 3
    assert gaussian_risk(1, 0, signal=0, omitted=3, noise_var=5).total == 3


def test_known_limits_for_the_interpolator_and_optimal_ridge():
    risk = isotropic_limit(2, signal=1, noise_var=0.25, penalty_per_row=[0, 0.5])
    assert_allclose(risk.total, [0.75, 0.64039], atol=5e-6)
    assert isotropic_limit(1, signal=1, noise_var=0.25).total == np.inf


@pytest.mark.parametrize("gamma", [0.1, 0.5, 0.9, 1.1, 2, 10])
def test_the_limit_is_that_of_the_exact_formula(gamma):
    limit = isotropic_limit(gamma, signal=3, noise_var=0.5)
    exact = gaussian_risk(10**8, round(gamma * 10**8), signal=3, noise_var=0.5)
    assert_allclose(limit.squared_bias, exact.squared_bias, rtol=1e-6)
    assert_allclose(limit.variance, exact.variance, rtol=1e-6)


@pytest.mark.parametrize("gamma", [0.3, 1, 2, 7])
def test_the_optimal_penalty_is_gamma_times_noise_over_signal(gamma):
    penalties = gamma * 0.5 / 3 * np.array([0, 0.1, 0.99, 1, 1.01, 10])
    assert (
        isotropic_limit(gamma, signal=3, noise_var=0.5, penalty_per_row=penalties).total.argmin()
        == 3
    )


@pytest.mark.parametrize("p", [30, 100, 250])
@pytest.mark.parametrize("penalty", [1e-14, 0.3, 1e9])
def test_the_ridge_limit_is_the_equivalent_of_a_flat_spectrum(p, penalty):
    limit = isotropic_limit(p / 100, signal=p, noise_var=2, penalty_per_row=penalty)
    general = deterministic_equivalent(
        np.ones(p), np.ones(p), 100, noise_var=2, penalty=100 * penalty
    )
    assert_allclose(limit.squared_bias, general.squared_bias, rtol=1e-9)
    assert_allclose(limit.variance, general.variance, rtol=1e-9)


@pytest.mark.parametrize("p", [200, 400, 800])
def test_a_large_rademacher_design_is_close_to_the_ridge_limit(p):
    X = np.random.default_rng(0).choice([-1.0, 1.0], (400, p))
    risk = ridgeless.risk(
        X, np.full(p, p**-0.5), test_cov=1, noise_cov=0.25, estimator=ridgeless.Ridge(0.2 * 400)
    )
    limit = isotropic_limit(p / 400, signal=1, noise_var=0.25, penalty_per_row=0.2)
    assert_allclose(risk.variance, limit.variance, rtol=0.02)
    assert_allclose(risk.total, limit.total, rtol=0.1)
