"""Effective ranks, the three regimes and the deterministic equivalent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import wishart

import ridgeless
from ridgeless.theory import (
    critical_index,
    deterministic_equivalent,
    effective_penalty,
    effective_ranks,
)

HARMONIC, SIGNAL = 1 / np.arange(1, 401), np.full(400, 0.05)
EXPONENTIAL = np.exp(-np.arange(1, 121) / 4)


def make_spiked_spectrum(n):
    return np.r_[np.ones(5), np.full(n**2 // 4, 4 * n**-1.5)]


def compute_variance(gram, weighted_gram):
    """tr(G⁻¹ XΣXᵀ G⁻¹), the variance for noise of variance 1."""
    return np.trace(np.linalg.solve(gram, np.linalg.solve(gram, weighted_gram)))


def simulate_mean_variance(spectrum, n, designs):
    rng = np.random.default_rng(0)
    draws = (ridgeless.random_design(n, spectrum, rng) for _ in range(designs))
    return np.mean([compute_variance(X @ X.T, (X * spectrum) @ X.T) for X in draws])


def predict_variance(spectrum, n):
    return deterministic_equivalent(spectrum, 0 * spectrum, n, noise_var=1).variance


def test_ranks_match_their_definition_in_any_order_and_without_zeros():
    values = np.random.default_rng(0).lognormal(size=30)
    tails = [np.sort(values)[: 30 - k] for k in range(30)]
    r, R = effective_ranks(np.r_[0, values, 0])
    assert_allclose(r, [tail.sum() / tail.max() for tail in tails])
    assert_allclose(R, [tail.sum() ** 2 / (tail @ tail) for tail in tails])


def test_ranks_of_a_geometric_tail_whose_squares_underflow():
    r, R = effective_ranks(0.5 ** np.arange(1000))
    assert_allclose(r[:900], 2)
    assert_allclose(R[:900], 3)


def test_the_critical_index_of_each_regime():
    assert critical_index(make_spiked_spectrum(100), 100) == 5
    assert critical_index(np.arange(1, 10**5) ** -2.0, 100) == pytest.approx(100, abs=2)
    assert critical_index(np.arange(1, 10**5) ** -2.0, 100, b=2) == pytest.approx(200, abs=2)
    assert critical_index(EXPONENTIAL, 100) is None


def test_a_tail_of_exactly_n_equal_eigenvalues_meets_the_threshold():
    assert critical_index([5] + [0.1] * 10, 10) == 1
    assert critical_index([5] + [0.1] * 9, 10) is None


@pytest.mark.parametrize(("n", "expected", "bound"), [(100, 0.084, 0.09), (400, 0.021, 0.0225)])
def test_a_spiked_spectrum_is_benign(n, expected, bound):
    spectrum, rng = make_spiked_spectrum(n), np.random.default_rng(0)
    k = critical_index(spectrum, n)
    assert k / n + n / effective_ranks(spectrum)[1][k] == pytest.approx(bound)
    # The Gram matrix of equal Gaussian columns is Wishart, so the columns need not be drawn.
    tails = wishart(len(spectrum) - k, np.eye(n)).rvs(8, rng)
    heads = [X @ X.T for X in rng.standard_normal((8, n, k))]
    tail_eigenvalue = spectrum[-1]
    draws = [
        compute_variance(H + tail_eigenvalue * T, H + tail_eigenvalue**2 * T)
        for H, T in zip(heads, tails, strict=True)
    ]
    assert_allclose([np.mean(draws), predict_variance(spectrum, n)], expected, rtol=0.05)


@pytest.mark.parametrize(("alpha", "expected"), [(1.5, 0.52), (2, 1.01), (3, 2.00)])
def test_a_power_law_is_tempered(alpha, expected):
    spectrum = np.arange(1.0, 20_001) ** -alpha
    assert simulate_mean_variance(spectrum, 100, designs=8) == pytest.approx(expected, rel=0.08)
    assert predict_variance(spectrum, 100) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("alpha", [2, 3])
def test_the_variance_of_a_power_law_tends_to_alpha_minus_one(alpha):
    spectrum = np.arange(1.0, 300_001) ** -alpha
    assert predict_variance(spectrum, 1000) == pytest.approx(alpha - 1, rel=0.01)


@pytest.mark.parametrize(("n", "expected"), [(10, 1.9), (20, 4.4), (40, 10)])
def test_an_exponential_is_catastrophic_and_its_equivalent_too_low(n, expected):
    simulated = simulate_mean_variance(EXPONENTIAL, n, designs=1000)
    assert simulated == pytest.approx(expected, rel=0.05)
    assert predict_variance(EXPONENTIAL, n) / simulated == pytest.approx(0.9, abs=0.04)


def test_a_slow_logarithmic_decay_lowers_the_variance_only_slowly():
    j = np.arange(1.0, 300_001)
    at_small_n, at_large_n = (predict_variance(1 / (j * np.log(j + 1) ** 2), n) for n in (10, 1000))
    assert at_small_n / 3 < at_large_n < at_small_n


@pytest.mark.parametrize(
    ("penalty", "kappa", "squared_bias", "variance"),
    [(0, 0.023196, 0.005799, 0.15601), (1, 0.037568, 0.006082, 0.08098)],
)
def test_known_values_of_the_equivalent(penalty, kappa, squared_bias, variance):
    predicted = deterministic_equivalent(HARMONIC, SIGNAL, 100, noise_var=0.25, penalty=penalty)
    assert effective_penalty(HARMONIC, 100, penalty=penalty) == pytest.approx(kappa, abs=5e-7)
    assert predicted.squared_bias == pytest.approx(squared_bias, abs=5e-7)
    assert predicted.variance == pytest.approx(variance, abs=5e-6)


def test_the_equivalent_is_within_one_per_cent_of_simulation():
    simulated = ridgeless.average_curve(
        lambda X: ridgeless.risk_by_penalty(X, SIGNAL, [0, 1], test_cov=HARMONIC, noise_cov=0.25),
        spectrum=HARMONIC,
        n=100,
        designs=200,
        seed=0,
    ).mean
    for i, penalty in enumerate([0, 1]):
        predicted = deterministic_equivalent(HARMONIC, SIGNAL, 100, noise_var=0.25, penalty=penalty)
        assert predicted.squared_bias == pytest.approx(simulated.squared_bias[i], rel=0.01)
        assert predicted.variance == pytest.approx(simulated.variance[i], rel=0.01)


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_equivalent_is_invariant_to_scale_order_and_zero_eigenvalues(scale):
    spectrum, beta = np.r_[HARMONIC[::-1], 0] * scale, np.r_[HARMONIC[::-1], 7] / scale**0.5
    expected = deterministic_equivalent(HARMONIC, HARMONIC, 100, noise_var=1)
    actual = deterministic_equivalent(spectrum, beta, 100, noise_var=1)
    assert_allclose(
        [actual.squared_bias, actual.variance], [expected.squared_bias, expected.variance]
    )


def test_a_gap_far_below_rounding_error_at_the_nth_eigenvalue():
    # The equation for κ is 10κ = 40e-40/κ, to 20 digits.
    spectrum = np.r_[np.ones(10), np.full(40, 1e-40)]
    assert_allclose(effective_penalty(spectrum, 10), 2e-20)
    assert_allclose(predict_variance(spectrum, 10), 10 / 40e-20)


def test_the_variance_is_infinite_within_one_of_the_threshold():
    def predict_variances(sizes):
        return [predict_variance(np.ones(p), 30) for p in sizes]

    assert predict_variances([29, 30, 31]) == [np.inf] * 3
    assert_allclose(predict_variances([20, 28, 32, 40]), [20 / 10, 28 / 2, 30 / 2, 30 / 10])
    assert deterministic_equivalent(np.ones(30), np.ones(30), 30, noise_var=0).total == 0


def test_the_documented_error_for_an_exponential_spectrum():
    spectrum = np.exp(-np.arange(1.0, 61))
    simulated = ridgeless.average_curve(
        lambda X: ridgeless.risk(X, spectrum, test_cov=spectrum, noise_cov=1),
        spectrum=spectrum,
        n=15,
        designs=3000,
        seed=0,
        progress=False,
    )
    assert predict_variance(spectrum, 15) == pytest.approx(14, abs=0.5)
    assert abs(simulated.mean.variance - 23) < 3 * simulated.standard_error.variance < 3


def test_arrays_of_sizes_and_penalties_broadcast():
    sizes, penalties = np.array([[30], [100], [900]]), np.array([-0.01, 0, 1, 50])
    actual = deterministic_equivalent(HARMONIC, SIGNAL, sizes, noise_var=1, penalty=penalties)
    kappas = effective_penalty(HARMONIC, sizes, penalty=penalties)
    df1 = np.sum(HARMONIC / (HARMONIC + kappas[..., None]), axis=-1)
    assert_allclose(kappas * (sizes - df1), np.tile(penalties, (3, 1)), atol=1e-12)
    scalar_result = deterministic_equivalent(HARMONIC, SIGNAL, 900, noise_var=1, penalty=-0.01)
    assert (actual.total.shape, actual.total[2, 0]) == ((3, 4), scalar_result.total)


def make_test_covariances():
    root = np.random.default_rng(1).standard_normal((400, 400)) / 20 + np.eye(400)
    return {"same": None, "flat": 1, "reversed": HARMONIC[::-1], "dense": root @ root.T}


@pytest.mark.slow
@pytest.mark.parametrize("shift", make_test_covariances())
@pytest.mark.parametrize(("n", "negative"), [(100, -0.15), (800, -0.08)])
def test_negative_penalties_and_another_test_covariance_against_simulation(n, negative, shift):
    beta, penalties = np.cos(np.arange(400)), [negative, 0, 3]
    test_cov = make_test_covariances()[shift]
    given = {
        "test_cov": ridgeless.Covariance(HARMONIC if test_cov is None else test_cov),
        "noise_cov": 2,
    }
    simulated = ridgeless.average_curve(
        lambda X: ridgeless.risk_by_penalty(X, beta, penalties, **given),
        spectrum=HARMONIC,
        n=n,
        designs=4000 // n + 5,
        seed=0,
        progress=False,
    )
    actual = deterministic_equivalent(
        HARMONIC, beta, n, noise_var=2, penalty=penalties, test_cov=test_cov
    )
    for term in "squared_bias", "variance":
        mean, error = (getattr(c, term) for c in (simulated.mean, simulated.standard_error))
        assert np.all(np.abs(getattr(actual, term) - mean) <= 3 * error + 0.01 * mean + 1e-20)
    assert actual.variance[0] > 1.1 * actual.variance[1]


@pytest.mark.parametrize(("n", "p"), [(100, 400), (400, 100)])
def test_the_pole_is_at_the_edge_of_the_marchenko_pastur_law(n, p):
    penalties = -((n**0.5 - p**0.5) ** 2) * np.array([0.999, 1.001, 50])
    actual = deterministic_equivalent(np.ones(p), np.ones(p), n, noise_var=1, penalty=penalties)
    assert list(np.isinf(actual.total)) == [False, True, True]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("preprocess", [lambda v: v, lambda v: v.clip(0), np.abs])
def test_eigensolver_rounding_errors_are_treated_as_zero(preprocess, dtype):
    A = np.random.default_rng(0).standard_normal((100, 20)).astype(dtype)
    spectrum = np.linalg.eigvalsh(A @ A.T / 100)
    assert spectrum.min() < 0
    assert predict_variance(preprocess(spectrum), 40) == pytest.approx(1)
    assert len(effective_ranks(preprocess(spectrum))[0]) == 20
    X = ridgeless.random_design(40, preprocess(spectrum), 0)
    assert ridgeless.risk(X, np.ones(100), test_cov=spectrum, noise_cov=1).rank == 20


@pytest.mark.parametrize(
    "spectrum",
    [
        np.r_[1, np.full(50, 1e-16)],
        np.exp(-14.0 * np.arange(30)),
        np.r_[8e13, np.linspace(0.1, 0.25, 100)],
    ],
)
def test_exact_small_eigenvalues_are_not_truncated(spectrum):
    assert len(effective_ranks(spectrum)[0]) == len(spectrum)


def test_a_result_dominated_by_eigenvalue_rounding_errors_is_rejected():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((80, 80)))[0]
    true = np.exp(-np.arange(80.0))
    computed = np.linalg.eigvalsh(rotation * true @ rotation.T)
    assert predict_variance(computed, 15) == pytest.approx(predict_variance(true, 15))
    with pytest.raises(ValueError, match=r"rounding errors .* n = 50"):
        predict_variance(computed, 50)
