"""Leave-one-out, generalised cross-validation and the choice of a penalty, against refitting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeless
from core import brute_force
from ridgeless import EarlyStopping, Ridge, choose_penalty, leave_one_out, optimal_penalty
from ridgeless import generalised_cross_validation as gcv

pytestmark = pytest.mark.filterwarnings("error")

TOLERANCES = {"rtol": 1e-7, "atol": 1e-8}
DESIGNS = brute_force.make_designs()


def make_labels(X, *shape):
    return np.random.default_rng(2).standard_normal((len(X), *shape)) + 3


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighting", brute_force.make_weights(3))
@pytest.mark.parametrize("name", DESIGNS)
def test_leave_one_out_with_every_estimator(name, weighting, intercept):
    X = DESIGNS[name]
    y, w = make_labels(X, 2), brute_force.make_weights(len(X))[weighting]
    for estimator in brute_force.make_estimators(X.shape[1]).values():
        actual = leave_one_out(X, y, estimator=estimator, intercept=intercept, sample_weight=w)
        assert_allclose(
            actual, brute_force.compute_loo_residuals(X, y, estimator, intercept, w), **TOLERANCES
        )


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", ["wide", "tall", "repeated rows", "one-hot"])
def test_penalties_of_either_sign_in_one_call(name, intercept):
    X, penalties = DESIGNS[name], [5, 0, -0.02, 1e-3]
    y = make_labels(X, 3)
    expected = [brute_force.compute_loo_residuals(X, y, Ridge(rho), intercept) for rho in penalties]
    assert_allclose(leave_one_out(X, y, penalties, intercept=intercept), expected, **TOLERANCES)
    assert_allclose(
        leave_one_out(X, y, [5, 1e-3], intercept=intercept), expected[::3], **TOLERANCES
    )


def test_a_penalty_that_is_past_the_pole_only_without_some_row():
    X = DESIGNS["tall"]
    with pytest.raises(ValueError, match="past the pole of a fit that leaves a row out"):
        leave_one_out(X, make_labels(X), -0.99 * np.linalg.eigvalsh(X.T @ X)[0])


def test_a_long_descent_reaches_the_exact_fit():
    X = DESIGNS["wide"]
    actual = leave_one_out(X, make_labels(X), EarlyStopping(10**9, 0.005))
    assert_allclose(actual, leave_one_out(X, make_labels(X)))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighting", ["equal", "uneven"])
@pytest.mark.parametrize("name", ["wide", "tall", "repeated rows", "one-hot"])
def test_generalised_cross_validation(name, weighting, intercept):
    X = DESIGNS[name]
    y, w = make_labels(X, 2), brute_force.make_weights(len(X))[weighting]

    def compute_expected(estimator):
        S = brute_force.compute_influence(X, X, estimator, intercept, w)
        error = np.average(np.mean((y - S @ y) ** 2, axis=1), weights=w)
        return error / (1 - S.trace() / len(X)) ** 2

    options = {"intercept": intercept, "sample_weight": w}
    expected = [compute_expected(Ridge(rho)) for rho in (3, -0.02, 1e-5)]
    assert_allclose(gcv(X, y, [3, -0.02, 0], **options), expected, rtol=1e-4)
    for estimator in EarlyStopping(7, 0.005), brute_force.Tikhonov2():
        assert_allclose(gcv(X, y, estimator=estimator, **options), compute_expected(estimator))


@pytest.mark.parametrize("weighting", brute_force.make_weights(3))
@pytest.mark.parametrize("name", ["wide", "tall"])
def test_the_choice_has_the_least_error_by_each_criterion(name, weighting):
    X, grid = DESIGNS[name], [30, -0.02, 0, 1, -1e6]
    y, w = X[:, 0] + make_labels(X), brute_force.make_weights(len(X))[weighting]
    options, rows = {"intercept": True, "sample_weight": w}, np.arange(len(X))
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]

    def compute_fold_error(rho, train, test):
        weights = np.ones(len(X)) if w is None else w
        H = brute_force.compute_influence(X[train], X[test], Ridge(rho), True, weights[train])
        return np.average((H @ y[train] - y[test]) ** 2, weights=weights[test])

    for cv, errors in [
        ("loo", np.average(leave_one_out(X, y, grid[:4], **options) ** 2, 1, w)),
        ("gcv", gcv(X, y, grid[:4], **options)),
        (folds, [np.mean([compute_fold_error(rho, *fold) for fold in folds]) for rho in grid[:4]]),
    ]:
        choice = choose_penalty(X, y, grid, cv=cv, **options)
        assert_allclose(choice.errors, [*errors, np.inf])
        assert (choice.penalty, choice.error) == (grid[np.argmin(errors)], choice.errors.min())
        H = brute_force.compute_influence(X, X + 1, Ridge(choice.penalty), True, w)
        assert_allclose(choice.model.predict(X + 1), H @ y)


def make_spiked_problem(seed):
    """A design on which a negative penalty is best."""
    spectrum, beta = np.r_[101, np.ones(999)], np.r_[np.sqrt(10 / 101), np.zeros(999)]
    return ridgeless.random_design(64, spectrum, seed), beta, {"test_cov": spectrum, "noise_cov": 1}


def test_the_default_search_finds_a_negative_penalty_where_one_helps():
    chosen = []
    for seed in range(20):
        X, beta, _ = make_spiked_problem(seed)
        y = X @ beta + np.random.default_rng([seed, 1]).standard_normal(64)
        choice = choose_penalty(X, y)
        dense = np.mean(
            leave_one_out(X, y, np.linspace(choice.penalties[0], 2000, 300)) ** 2, axis=1
        )
        assert choice.error < 1.0001 * dense.min()
        chosen.append(choice.penalty)
    assert -250 < np.median(chosen) < -50


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_the_optimal_penalty(scale):
    X, beta, given = make_spiked_problem(0)
    grid = np.linspace(-400, 400, 8001)
    best = grid[ridgeless.risk_by_penalty(X, beta, grid, **given).total.argmin()]
    given["test_cov"] = given["test_cov"] * scale**2
    assert best < 0
    assert abs(optimal_penalty(X * scale, beta / scale, **given) / scale**2 - best) < 0.1


def test_the_optimal_penalty_without_noise_or_without_signal():
    X = DESIGNS["tall"]
    assert optimal_penalty(X, np.ones(4), test_cov=1, noise_cov=0) == 0
    assert optimal_penalty(X, np.zeros(4), test_cov=1, noise_cov=1) > 1e9


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", ["mixed units", "polynomial"])
def test_a_category_that_occurs_once_in_an_ill_conditioned_design(kind, intercept):
    t = np.random.default_rng(0).random(50)
    columns = (
        np.c_[np.cos(9 * t), 1e-9 * t] if kind == "mixed units" else t[:, None] ** range(1, 12)
    )
    X, y, others = np.c_[columns, np.arange(50) == 7], make_labels(columns), np.arange(50) != 7
    refit = ridgeless.regress(columns[others], y[others], intercept=intercept)
    expected = y[7] - refit.predict(columns[[7]])[0]
    assert leave_one_out(X, y, intercept=intercept)[7] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_one_overwhelming_weight_in_mixed_units(seed):
    rng = np.random.default_rng(seed)
    X, y, w = rng.standard_normal((6, 10)), rng.standard_normal(6), np.r_[1e12, np.ones(5)]
    X[:, 0] = 1.7e9 + 1e6 * rng.random(6)

    def fit_rows(rows):
        return ridgeless.regress(X[rows], y[rows], Ridge(1), intercept=True, sample_weight=w[rows])

    model = fit_rows(slice(None))
    assert_allclose(model.influence(X) @ y, model.predict(X), atol=1e-4)
    expected = [y[i] - fit_rows(np.arange(6) != i).predict(X[[i]])[0] for i in range(6)]
    assert_allclose(leave_one_out(X, y, 1, intercept=True, sample_weight=w), expected, rtol=1e-4)


def test_the_default_search_tries_no_negative_penalty_near_the_threshold():
    for seed in range(20):
        X = ridgeless.random_design(40, np.ones(45), seed)
        assert choose_penalty(X, make_labels(X)).penalties.min() == 0
