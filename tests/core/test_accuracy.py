"""Risk, fit and the three curves against mpmath, on whole families of hard input."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeless
from core import designs, reference
from core.reference import exact

pytestmark = pytest.mark.filterwarnings("error")

STRUCTURES = [*designs.STRUCTURES, *designs.COPIES]
SHAPES = list(designs.SHAPES)
# Every structure meets every scaling. Shapes and covariances rotate among those pairs.
CASES = [
    (SHAPES[(i + j) % 3], structure, scales, designs.COVARIANCES[(i // 3 + i + 2 * j + j // 3) % 3])
    for (i, structure), (j, scales) in itertools.product(
        enumerate(STRUCTURES), enumerate(designs.SCALES)
    )
]


def check_all_functions(X, beta, test_cov, noise_cov, penalties, tolerance=1e-9, **options):
    """Compare every function with the definitions. X may hold mpmath numbers."""
    arguments = [exact(a) for a in (X, beta, test_cov, noise_cov)]
    X, covariances = X.astype(float), {"test_cov": test_cov, "noise_cov": noise_cov} | options
    signal_variance = float(arguments[1] @ reference.apply_covariance(arguments[2], arguments[1]))

    def check_terms(result, squared_bias, variance, tolerance=tolerance):
        assert_allclose(result.variance, variance, rtol=tolerance)
        assert_allclose(
            result.squared_bias, squared_bias, rtol=tolerance, atol=tolerance * signal_variance
        )

    by_samples, by_penalty = (
        reference.sweep_samples(*arguments),
        reference.sweep_penalties(penalties, *arguments),
    )
    result = ridgeless.risk(X, beta, **covariances)
    check_terms(result, *by_samples[:, -1])
    check_terms(ridgeless.risk_by_samples(X, beta, **covariances), *by_samples)
    check_terms(
        ridgeless.risk_by_features(X, beta, **covariances), *reference.sweep_features(*arguments)
    )
    check_terms(ridgeless.risk_by_penalty(X, beta, penalties, **covariances), *by_penalty)
    ridge = ridgeless.Ridge(penalties[-1])
    check_terms(ridgeless.risk(X, beta, **covariances, estimator=ridge), *by_penalty[:, -1])

    if penalties[-1] > 0:
        for curve, definition in (
            (ridgeless.risk_by_samples, reference.sweep_ridge_samples),
            (ridgeless.risk_by_features, reference.sweep_ridge_features),
        ):
            # With dependent rows, a tiny penalty magnifies the rounding errors of the sweep.
            actual = curve(X, beta, **covariances, estimator=ridge)
            check_terms(actual, *definition(penalties[-1], *arguments), max(tolerance, 1e-6))

    B, y = reference.compute_pinv(arguments[0]), np.cos(np.arange(len(X)))
    assert result.rank == round(float(np.sum(B * arguments[0].T)))
    assert result.interpolates == (result.rank == len(X))
    units = np.sqrt(test_cov.diagonal() if test_cov.ndim == 2 else test_cov)
    expected = units * (B @ exact(y)).astype(float)
    assert_allclose(
        units * ridgeless.fit(X, y, **options),
        expected,
        atol=tolerance * np.abs(expected).max(),
        rtol=0,
    )


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "structure", "scales", "covariances"), CASES)
def test_scaling_and_dependence(shape, structure, scales, covariances):
    X, *rest = designs.make_problem(designs.SHAPES[shape], structure, scales, covariances, seed=0)
    penalties = float(np.abs(X).max()) ** 2 * np.array([0, 10, 1e-45, 1e-20])
    has_gap = scales == "units" or structure == "sparse parallel rows"  # like rounding residue
    check_all_functions(X, *rest, penalties, keep_small_columns=has_gap)


def test_zeros_among_mixed_units_are_not_taken_for_ill_conditioning():
    X, *rest = designs.make_problem((7, 16), "sparse", "units", "dense", seed=460222)
    check_all_functions(X, *rest, [0], keep_small_columns=True)


@pytest.mark.slow
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_steepest_spectrum_at_20_by_60(shuffled):
    rng = np.random.default_rng(1)
    spectrum = np.exp(-8.0 * (rng.permutation(60) if shuffled else np.arange(60)))
    X = ridgeless.random_design(20, spectrum, rng)
    check_all_functions(X, rng.standard_normal(60), spectrum, np.full(20, 0.25), [1e-60])


def make_rotated(n, p, values, rng):
    """A matrix with the given singular values, and all p of its right singular vectors."""
    U, V = (np.linalg.qr(rng.standard_normal((k, k)))[0] for k in (n, p))
    return U[:, : len(values)] * values @ V[:, : len(values)].T, V


@pytest.mark.parametrize("shape", designs.SHAPES.values())
@pytest.mark.parametrize("condition", [3e2, 1e5, 1e9, 1e13])
def test_error_grows_only_with_the_condition_number(shape, condition):
    rng = np.random.default_rng(2)
    n, p = shape
    X, _ = make_rotated(n, p, np.geomspace(1, 1 / condition, min(shape)), rng)
    rest = rng.standard_normal(p), rng.uniform(0.1, 1, p), rng.uniform(0.1, 1, n)
    penalties = [0, 1e-3, -0.5 / condition**2]
    check_all_functions(X, *rest, penalties, tolerance=max(1e-9, 1e-14 * condition))


@pytest.mark.parametrize("shape", designs.SHAPES.values())
def test_a_steep_spectrum_in_a_rotated_basis(shape):
    """Here aᵀΣa cancels to one part in 1e14, and Σ must be applied with extra digits."""
    rng = np.random.default_rng(3)
    n, p = shape
    values = np.geomspace(1, 1e-7, min(shape))
    X, V = make_rotated(n, p, values, rng)
    test_cov = V * np.pad(values, (0, p - len(values)), mode="edge") ** 2 @ V.T
    test_cov = (test_cov + test_cov.T) / 2
    check_all_functions(X, rng.standard_normal(p), test_cov, np.ones(n), [0, 1e-12], tolerance=1e-7)


def test_ill_conditioning_that_no_pivot_shows():
    X = np.eye(24) - np.triu(np.ones((24, 24)), 1)
    tolerance = 1e-14 * np.linalg.cond(X)
    check_all_functions(X, np.ones(24), np.ones(24), np.ones(24), [1e-14], tolerance)


@pytest.mark.parametrize("scale", [1e-200, 1e-150, 1e150, 1e200])
@pytest.mark.parametrize("shape", designs.SHAPES.values())
def test_fit_where_the_gram_matrix_is_out_of_range(shape, scale):
    rng = np.random.default_rng(4)
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    assert_allclose(ridgeless.fit(X * scale, y) * scale, np.linalg.pinv(X) @ y, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "p", "rank"), [(20, 60, 7), (60, 20, 19), (150, 400, 90)])
def test_rounding_in_a_product_is_not_rank(n, p, rank, dtype):
    rng = np.random.default_rng(5)
    X = (rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))).astype(dtype)
    assert ridgeless.risk(X, np.ones(p), test_cov=1, noise_cov=1).rank == rank


@pytest.mark.parametrize(
    ("mean", "dtype"), [(0, float), (30, float), (1e4, float), (0, np.float32), (20, np.float32)]
)
@pytest.mark.parametrize("shape", [(4, 6), (20, 20), (20, 60)])
def test_centring_costs_a_wide_design_one_rank(shape, mean, dtype):
    n, p = shape
    X = np.random.default_rng(6).normal(mean, 1, shape).astype(dtype)
    X -= X.mean(axis=0)
    given = {"beta": np.ones(p), "test_cov": 1, "noise_cov": 1}
    result = ridgeless.risk(X, **given)
    assert result.rank == n - 1
    curves = ridgeless.risk_by_samples(X, **given), ridgeless.risk_by_features(X, **given)
    expected = np.sum(np.linalg.svdvals(X.astype(float))[:-1] ** -2)
    for variance in result.variance, *(curve.variance[-1] for curve in curves):
        assert variance == pytest.approx(expected, rel=1e-8 if dtype is float else 1e-2)


@pytest.mark.parametrize(
    ("dtype", "n", "p", "decay", "seed"), [(np.float32, 7, 16, 4, 7), (np.float16, 30, 60, 0.5, 0)]
)
def test_a_steep_low_precision_design_keeps_every_digit(dtype, n, p, decay, seed):
    spectrum = np.exp(-decay * np.arange(p))
    X = ridgeless.random_design(n, spectrum, seed).astype(dtype)
    result = ridgeless.risk(X, np.ones(p), test_cov=spectrum, noise_cov=1)
    expected = float(np.sum(spectrum @ reference.compute_pinv(exact(X)) ** 2))
    assert result.variance == pytest.approx(expected, rel=1e-9)


def test_a_polynomial_design_on_the_edge_of_its_rank():
    X = np.vander(np.sort(np.random.default_rng(0).random(150)), 20)
    assert np.linalg.cond(X) > 1e14
    expected = float(np.sum(reference.compute_pinv(exact(X)) ** 2))
    result = ridgeless.risk(X, np.ones(20), test_cov=1, noise_cov=1)
    assert result.variance == pytest.approx(expected, rel=0.05)
