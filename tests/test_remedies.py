"""Relabelling and leave-one-out against brute force, and the numbers of chapter 5."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import ridgeless
from ridgeless import EarlyStopping, Ridge, WeightedNorm
from ridgeless.remedies import allocate_labels, leave_one_out, square_root_rule

TWO_ROWS = np.array([[1.0, 0, 1], [0, 1, 1]])


def compute_two_row_risk(estimator=None):
    return ridgeless.risk(
        TWO_ROWS, [1, 1, 1], test_cov=[4, 1, 1], noise_cov=[1, 4], estimator=estimator
    )


def compute_refit_residuals(X, y, penalty):
    fits = (
        ridgeless.fit(np.delete(X, i, 0), np.delete(y, i), Ridge(penalty)) for i in range(len(X))
    )
    return y - np.array([row @ fit for row, fit in zip(X, fits, strict=True)])


def test_a_negative_penalty_has_lower_risk_than_interpolation_on_a_spiked_spectrum():
    spectrum, beta = np.r_[101, np.ones(999)], np.r_[np.sqrt(10 / 101), np.zeros(999)]
    average = ridgeless.average_curve(
        lambda X: ridgeless.risk_by_penalty(X, beta, [0, -150], test_cov=spectrum, noise_cov=1),
        spectrum=spectrum,
        n=64,
        designs=150,
        seed=0,
    )
    assert np.all(abs(average.mean.total - [0.260, 0.245]) < 3 * average.standard_error.total)
    assert -np.diff(average.mean.total) == pytest.approx(0.015, abs=0.004)


def test_early_stopping_on_the_two_rows():
    risks = [compute_two_row_risk(EarlyStopping(t, 0.1)).total for t in (0, 1, 2, 3, 4, 5, 1000)]
    assert_allclose(risks, [6, 3.69, 2.6858, 2.3261, 2.2864, 2.4060, 20 / 3], atol=5e-5)


def test_the_test_covariance_as_weight_gives_least_variance_but_not_least_risk():
    best = compute_two_row_risk(WeightedNorm([4, 1, 1]))
    assert_allclose([best.squared_bias, best.variance], [8 / 3, 14 / 3])
    assert best.total > compute_two_row_risk().total
    for z in np.random.default_rng(0).standard_normal((50, 2)):
        interpolator = np.linalg.pinv(TWO_ROWS) + np.outer([1, 1, -1], z)
        assert compute_two_row_risk(interpolator).variance > best.variance


def test_weighting_the_rows_does_not_change_an_interpolator():
    weights, y = np.array([1, 0.1]), np.array([3, -1])
    assert_allclose(
        ridgeless.fit(weights[:, None] * TWO_ROWS, weights * y), ridgeless.fit(TWO_ROWS, y)
    )


def test_ten_labels_for_the_two_rows():
    costs = compute_two_row_risk().by_observation.variance
    assert_array_equal(allocate_labels(costs, 10), [4, 6])
    allocations = [square_root_rule(costs, 10), allocate_labels(costs, 10), [5, 5]]
    assert_allclose([np.sum(costs / m) for m in allocations], [1.1657, 1.1667, 1.2], atol=5e-5)


def test_the_square_root_rule_is_optimal_among_real_counts():
    rng = np.random.default_rng(0)
    costs = rng.exponential(size=4)
    counts = square_root_rule(costs, 7.5)
    assert counts.sum() == pytest.approx(7.5)
    alternatives = 7.5 * rng.dirichlet(np.full(4, 5), 5000)
    assert np.sum(costs / counts) < np.sum(costs / alternatives, axis=1).min()


@pytest.mark.parametrize("seed", range(30))
def test_integer_allocation_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    n, budget = rng.integers(1, 5), rng.integers(4, 16)
    costs = rng.lognormal(0, 3, n) * (rng.random(n) > 0.15)
    allocations = np.array([m for m in product(range(1, budget + 1), repeat=n) if sum(m) == budget])
    counts = allocate_labels(costs, budget)
    assert counts.sum() == budget
    assert np.sum(costs / counts) == pytest.approx(
        np.sum(costs / allocations, axis=1).min(), rel=1e-12
    )


@pytest.mark.parametrize("budget", [1000, 1001, 3000, 10**6, 10**12])
def test_moving_one_label_never_lowers_the_variance(budget):
    costs = np.random.default_rng(budget).lognormal(0, 3, 1000)
    m = allocate_labels(costs, budget)
    assert m.sum() == budget
    assert m.min() >= 1
    losses = costs[m > 1] / m[m > 1] / (m[m > 1] - 1)
    assert np.max(costs / m / (m + 1)) <= losses.min(initial=np.inf) * (1 + 1e-13)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_allocation_is_invariant_to_the_scale_of_costs(scale):
    assert_array_equal(allocate_labels(scale * np.array([9, 4, 1]), 60), [30, 20, 10])


def test_rows_with_zero_cost():
    assert_allclose(square_root_rule([0, 1], 6), [0, 6])
    assert_array_equal(allocate_labels([0, 1], 6), [1, 5])
    assert_array_equal(allocate_labels([0, 0], 6), [3, 3])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (square_root_rule, ([1, -2], 5), "costs.*negative"),
        (square_root_rule, ([1, 2], 0), "budget.*positive"),
        (allocate_labels, ([1, np.nan], 5), "costs.*NaN"),
        (allocate_labels, ([], 5), "costs"),
        (allocate_labels, (np.eye(2), 5), "costs"),
        (allocate_labels, ([1, 2, 3], 2), "budget.*one label for each row"),
        (allocate_labels, ([1, 2], 4.5), "budget.*whole"),
        (allocate_labels, ([1, 2], 1e13), "budget"),
        (leave_one_out, ([1, 2], [1, 2]), "X"),
        (leave_one_out, (TWO_ROWS, [1, 2, 3]), "y"),
        (leave_one_out, (TWO_ROWS, [1, np.nan]), "y.*NaN"),
        (leave_one_out, (TWO_ROWS, [1, 2], [0, -1.5]), "penalty"),
        (leave_one_out, (TWO_ROWS.T, [1, 2, 3], -0.9), "penalty"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_parameter(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def make_designs():
    rng = np.random.default_rng(0)
    wide, tall = rng.standard_normal((6, 10)), rng.standard_normal((12, 4))
    return {
        "wide": wide,
        "square": wide[:, :6],
        "tall": tall,
        "a repeated row": wide[[0, 1, 2, 3, 3, 4]],
        "a sum of rows": np.vstack([wide, wide[0] + wide[1]]),
        "a zero row": np.vstack([wide, np.zeros(10)]),
        "a feature of one row": np.c_[tall, np.eye(12)[3]],
        "a feature nearly of one row": np.c_[tall, np.eye(12)[3] + 1e-5 * np.eye(12)[4]],
        "one huge row": tall * np.r_[1e10, np.ones(11)][:, None],
        "a repeated column": tall[:, [0, 1, 2, 2]],
        "zeros": np.zeros((3, 4)),
    }


@pytest.mark.parametrize("penalty", [0, 1e-12, 0.3, 1e6])
@pytest.mark.parametrize("name", make_designs())
def test_leave_one_out_equals_refitting(name, penalty):
    X = make_designs()[name]
    y = np.random.default_rng(1).standard_normal(len(X))
    assert_allclose(leave_one_out(X, y, penalty), compute_refit_residuals(X, y, penalty), rtol=1e-7)


def test_leave_one_out_accepts_an_array_of_signed_penalties():
    X, y = make_designs()["wide"], np.arange(6.0)
    penalties = [-0.9 * np.linalg.eigvalsh(X @ X.T)[0], 0, 2]
    expected = [compute_refit_residuals(X, y, penalty) for penalty in penalties]
    assert_allclose(leave_one_out(pd.DataFrame(X), pd.Series(y), penalties), expected)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("name", ["wide", "tall"])
def test_leave_one_out_is_invariant_to_the_scale_of_the_design(name, scale):
    X = make_designs()[name]
    y = np.arange(len(X))
    assert_allclose(leave_one_out(scale * X, y), leave_one_out(X, y))


@pytest.mark.parametrize("graded", ["columns", "rows"])
def test_leave_one_out_is_accurate_on_a_graded_design(graded):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((7, 12)), rng.standard_normal(7)
    X *= 1e-4 ** (rng.permutation(12) if graded == "columns" else rng.permutation(7)[:, None])
    exact = sp.Matrix(X).applyfunc(sp.Rational)
    A = (exact * exact.T).to_DM().to_field().inv().to_Matrix()
    numerators = A * sp.Matrix(y).applyfunc(sp.Rational)
    assert_allclose(
        leave_one_out(X, y), [float(numerators[i] / A[i, i]) for i in range(7)], rtol=1e-9
    )


def test_the_leave_one_out_error_estimates_the_error_with_one_row_fewer():
    rng, n, p = np.random.default_rng(0), 11, 30
    errors = []
    for _ in range(1000):
        X = rng.standard_normal((n, p))
        errors.append(np.mean(leave_one_out(X, X[:, 0] + rng.standard_normal(n)) ** 2))
    expected = (1 - (n - 1) / p) + (n - 1) / (p - n) + 1  # squared bias, variance, test noise
    assert abs(np.mean(errors) - expected) < 3 * np.std(errors) / np.sqrt(len(errors))
