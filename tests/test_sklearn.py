"""The scikit-learn estimators: its own checks, and agreement with its own models."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, make_regression
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import ridgeless
from ridgeless.sklearn import RidgelessCV, RidgelessRegressor

GRID = np.geomspace(0.01, 1e4, 13)


@parametrize_with_checks(
    [
        RidgelessRegressor(),
        RidgelessRegressor(1.0, fit_intercept=False),
        RidgelessRegressor(0.1, "rbf"),
        RidgelessRegressor(5.0, "precomputed"),
        RidgelessCV(),
        RidgelessCV([0.1, 1], "laplacian"),
    ]
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def make_data(shape, targets=1):
    X, y = make_regression(*shape, n_targets=targets, noise=30, bias=10, random_state=0)
    return X + 2, y, np.random.default_rng(0).uniform(0.1, 3, len(X))


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("shape", [(40, 8), (20, 20), (20, 50)])
def test_the_linear_models_agree(shape, targets, intercept, weighted, container):
    X, y, w = make_data(shape, targets)
    options, w = {"fit_intercept": intercept}, w if weighted else None
    for ours, theirs in [
        (RidgelessRegressor(**options), LinearRegression(**options)),
        (RidgelessRegressor(2, **options), Ridge(2, **options)),
        (RidgelessCV(GRID, **options), RidgeCV(GRID, **options)),
    ]:
        ours.fit(container(X), y, w), theirs.fit(X, y, w)
        assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7, strict=True)
        assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-7)
        assert_allclose(
            ours.predict(container(X + 1)), theirs.predict(X + 1), rtol=1e-7, strict=True
        )
    assert ours.penalty_ == theirs.alpha_
    assert_allclose(ours.best_score_ * (w.mean() if weighted else 1), theirs.best_score_)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": 0.05},
        {"kernel": "laplacian"},
        {"kernel": "poly", "degree": 2, "coef0": 0.5},
        {"kernel": "cosine"},
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": lambda a, b: np.exp(-np.linalg.norm(a - b))},
        {"kernel": lambda a, b: (a @ b + 1) ** 2},
    ],
)
def test_the_kernel_models_agree(options):
    X, y, w = make_data((25, 3), 2)
    X = np.abs(X)
    ours = RidgelessRegressor(0.5, fit_intercept=False, **options).fit(X, y, w)
    theirs = KernelRidge(0.5, **options).fit(X, y, w)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, rtol=1e-7)
    assert_allclose(ours.predict(X + 1), theirs.predict(X + 1), rtol=1e-7)
    H = theirs.fit(X, np.eye(25), w).predict(X + 1)
    assert_allclose(ours.amplification(X + 1), np.mean(H**2, axis=0), rtol=1e-7)


def test_a_kernel_in_any_form_and_far_from_the_origin():
    X, y, _ = make_data((30, 4))
    expected = cross_val_score(RidgelessRegressor(kernel="rbf", gamma=0.5), X, y)
    for kernel, inputs in [
        ("precomputed", rbf_kernel(X, gamma=0.5)),
        (RBF(1.0), X),
        ("rbf", X + 1e7),
    ]:
        found = cross_val_score(RidgelessRegressor(kernel=kernel, gamma=0.5), inputs, y)
        assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(("ours", "theirs"), [(None, LeaveOneOut()), (4, 4), (GroupKFold(3),) * 2])
def test_the_choice_of_a_penalty_agrees_with_a_grid_search(ours, theirs):
    X, y, _ = make_data((18, 4))
    groups = {"groups": np.arange(18) // 2} if isinstance(ours, GroupKFold) else {}
    model = RidgelessCV(GRID[:5], "rbf", fit_intercept=False, cv=ours).fit(X, y, **groups)
    search = GridSearchCV(
        KernelRidge(kernel="rbf"), {"alpha": GRID[:5]}, scoring="neg_mean_squared_error", cv=theirs
    )
    search.fit(X, y, **groups)
    assert_allclose(model.errors_, -search.cv_results_["mean_test_score"])
    assert_allclose(model.predict(X + 1), search.predict(X + 1))


@pytest.mark.filterwarnings(r"ignore:columns \[10\] of X")  # the scaled constant
@pytest.mark.parametrize("ours", [RidgelessRegressor(), RidgelessCV()])
def test_in_a_pipeline(ours):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    scores = [
        cross_val_score(
            make_pipeline(StandardScaler(), model).set_output(transform="pandas"),
            X.assign(k=0.1),
            y,
        )
        for model in (ours, LinearRegression())
    ]
    assert_allclose(*scores, atol=0.02)
    check_dataframe_column_names_consistency(type(ours).__name__, ours)


def test_centring_by_hand_does_not_make_the_exact_fit_look_perfect():
    X, y, _ = make_data((20, 50))
    by_hand = RidgelessCV([0, *GRID], fit_intercept=False).fit(X - X.mean(axis=0), y - y.mean())
    assert_allclose(by_hand.errors_, RidgelessCV([0, *GRID]).fit(X, y).errors_)
    assert by_hand.intercept_ == by_hand.fit(X - X.mean(axis=0), y).intercept_ == 0


@pytest.mark.parametrize("intercept", [False, True])
def test_the_fit_is_exact_where_scikit_learns_is_not(intercept):
    X = ridgeless.random_design(20, np.exp(-4.0 * np.arange(60)), 0)
    y = np.random.default_rng(1).standard_normal(20)
    ours, theirs = (
        model(fit_intercept=intercept).fit(X, y) for model in (RidgelessRegressor, LinearRegression)
    )
    assert np.abs(ours.predict(X) - y).max() < 1e-9
    assert np.abs(theirs.predict(X) - y).max() > 0.1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RidgelessRegressor(kernel="gaussian"), "kernel must be a function or one of"),
        (RidgelessRegressor(-1e9), "penalty must be above"),
        (RidgelessRegressor(fit_intercept="no"), "fit_intercept must be"),
        (RidgelessRegressor(kernel="rbf", gamma=1e-4), "ill-conditioned"),
        (RidgelessCV([]), "at least one penalty"),
        (RidgelessCV([-1e9]), "penalty must be above"),
        (RidgelessCV(cv="five"), "cv must be"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*make_data((30, 2)))
