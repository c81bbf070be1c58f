"""Designs from scikit-learn's transformers, against a truncated SVD.

The tests compare coefficients, and predictions on new rows. A wrong rank leaves the predictions on
the training rows unchanged.
"""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import ridgeless
from core import brute_force
from ridgeless import leave_one_out
from ridgeless.sklearn import RidgelessCV, RidgelessRegressor

pytestmark = pytest.mark.filterwarnings("error")

NUMERIC_TRANSFORMERS = [
    lambda: "passthrough",
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    lambda: preprocessing.Normalizer("l1"),
    preprocessing.PolynomialFeatures,
    lambda: preprocessing.SplineTransformer(n_knots=3),
    lambda: preprocessing.KBinsDiscretizer(3, strategy="uniform"),
]
FINAL_TRANSFORMERS = [
    lambda: "passthrough",
    preprocessing.StandardScaler,
    preprocessing.MaxAbsScaler,
    PCA,
    lambda: PCA(svd_solver="full"),
    lambda: preprocessing.FunctionTransformer(scipy.sparse.csr_array),
]


def fit_by_svd(X, y, penalty=0.0, intercept=True, cutoff=1e-10):
    """Return the coefficients, the intercept and the rank."""
    X = X.toarray() if scipy.sparse.issparse(X) else np.asarray(X, dtype=float)
    means, label_mean = intercept * np.asfortranarray(X).mean(axis=0), intercept * y.mean()
    U, s, Vt = np.linalg.svd(X - means, full_matrices=False)
    kept = s > cutoff * s[0]
    coefficients = ((y - label_mean) @ U[:, kept] * (s / (s**2 + penalty + ~kept))[kept]) @ Vt[kept]
    return coefficients, label_mean - means @ coefficients, kept.sum()


@pytest.mark.slow
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    row_count=st.sampled_from([50, 300, 2000, 10_000, 100_000]),
    category_counts=st.lists(st.integers(2, 6), min_size=1, max_size=3),
    create_numeric=st.sampled_from(NUMERIC_TRANSFORMERS),
    create_final=st.sampled_from(FINAL_TRANSFORMERS),
    is_sorted=st.booleans(),
    intercept=st.booleans(),
    penalty=st.sampled_from([0, 0, 0.01]),
    seed=st.integers(0, 100),
)
def test_a_pipeline_matches_the_svd(
    row_count, category_counts, create_numeric, create_final, is_sorted, intercept, penalty, seed
):
    rng, total = np.random.default_rng(seed), row_count + 20
    categories = rng.integers(category_counts, size=(total, len(category_counts)))
    table = np.c_[
        rng.uniform(1, 5, (total, 2)), np.sort(categories, 0) if is_sorted else categories
    ]
    table, new_rows = table[10:-10], np.r_[table[:10], table[-10:]]
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    columns = (create_numeric(), [0, 1]), (encoder, slice(2, None))
    pipeline = make_pipeline(make_column_transformer(*columns, sparse_threshold=0), create_final())
    X, y = pipeline.fit_transform(table), table.sum(axis=1) + rng.standard_normal(row_count)
    X0 = pipeline.transform(new_rows)

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # PCA's null components
        model = RidgelessRegressor(penalty, fit_intercept=intercept).fit(X, y)
    coefficients, offset, rank = fit_by_svd(X, y, penalty, intercept)
    assert_allclose(model.coef_, coefficients, atol=1e-6 * np.abs(coefficients).max())
    assert_allclose(model.predict(X0), X0 @ coefficients + offset, atol=1e-6)
    assert model.rank_ == rank


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("category_count", [4, 40])
def test_ten_thousand_one_hot_rows(convert, category_count):
    rng = np.random.default_rng(0)
    one_hot = np.eye(category_count)[rng.integers(category_count, size=10_000)]
    X, y = np.c_[one_hot, rng.normal(size=10_000)], rng.normal(size=10_000)
    model = RidgelessRegressor().fit(convert(X), y)
    assert_allclose(model.coef_, fit_by_svd(X, y)[0], atol=1e-10)
    assert pickle.loads(pickle.dumps(model)).rank_ == category_count


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("shape", [(3000, 50), (50, 3000)])
def test_a_pickled_model_holds_one_copy_of_X(shape, penalty):
    X = np.random.default_rng(0).standard_normal(shape)
    model = RidgelessRegressor(penalty).fit(X, X[:, 0])
    saved = pickle.dumps(model)
    assert len(saved) < 1.3 * X.nbytes
    assert_allclose(pickle.loads(saved).amplification(X[:3]), model.amplification(X[:3]))


def test_the_null_components_of_pca_are_named_and_dropped():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(UserWarning, match=r"columns \[56, 57, .*63\] .* keep_small_columns=True"):
        pipeline = make_pipeline(PCA(), RidgelessRegressor()).fit(X[:400], y[:400])
    assert pipeline[-1].rank_ == 56
    assert pipeline.score(X[400:], y[400:]) == pytest.approx(0.27, abs=0.005)


@pytest.mark.parametrize("row_count", [60, 100_000])
def test_fourier_terms_whose_last_sine_is_zero(row_count):
    angles = 2 * np.pi * np.outer(np.arange(row_count + 24), np.arange(1, 7)) / 12
    X = np.c_[np.cos(angles), np.sin(angles)]
    y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, len(X))
    with pytest.warns(UserWarning, match=r"columns \[11\]"):
        model = RidgelessRegressor().fit(X[:-24], y[:-24])
    assert_allclose(model.coef_, [*fit_by_svd(X[:-24, :11], y[:-24])[0], 0], atol=1e-10)


def test_a_tiny_feature_is_kept_on_request_and_a_tiny_row_always():
    X = np.random.default_rng(0).standard_normal((30, 3)) * [1, 1, 1e-20]
    model = RidgelessRegressor(keep_small_columns=True).fit(X, X @ [1, 2, 3e20])
    assert_allclose(model.coef_, [1, 2, 3e20])
    assert_allclose(ridgeless.fit([[1, 0, 0], [0, 1e-30, 0]], [1, 1]), [1, 1e30, 0])
    assert_allclose(ridgeless.fit([[np.cos(np.pi / 2), 1]], [1]), [np.cos(np.pi / 2), 1])
    beside_timestamp = np.c_[1.7e18 + 1e15 * np.arange(30), 1e-3 * X[:, 0]]
    assert RidgelessRegressor().fit(beside_timestamp, X[:, 1]).rank_ == 2


@pytest.mark.parametrize("extra_columns", [np.zeros((60, 0)), np.eye(3)[np.arange(60) % 3]])
def test_a_float32_column_with_a_large_mean_is_data(extra_columns):
    days = np.arange(60.0) % 28
    X = np.c_[20270101 + days, extra_columns].astype(np.float32)
    model = RidgelessRegressor().fit(X, days)
    assert_allclose(model.coef_, fit_by_svd(X, days)[0], atol=1e-6)
    assert model.score(X, days) > 0.99


@pytest.mark.parametrize("float64_count", [0, 2])
def test_shares_that_were_once_float32_still_sum_to_one(float64_count):
    rng = np.random.default_rng(0)
    shares, others = rng.dirichlet(np.ones(4), 200), rng.standard_normal((200, float64_count))
    y = shares @ [1, 2, 3, 4] + rng.normal(0, 0.1, 200)
    model = RidgelessRegressor().fit(np.c_[shares.astype(np.float32).astype(float), others], y)
    assert_allclose(model.coef_, fit_by_svd(np.c_[shares, others], y)[0], atol=1e-5)


def test_ridge_on_unscaled_quadratic_features_is_refined():
    X, y = load_breast_cancer(return_X_y=True)
    X = preprocessing.PolynomialFeatures(include_bias=False).fit_transform(X)
    model = RidgelessRegressor(1).fit(X, y)
    stacked = np.r_[X - X.mean(axis=0), np.eye(X.shape[1])]
    Q, R = np.linalg.qr(stacked)
    expected = np.linalg.solve(R, (y - y.mean()) @ Q[: len(y)])
    assert_allclose(model.coef_, expected, atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("modify", "kernel"),
    [
        (lambda X: X.round(3), None),
        (lambda X: np.c_[X, np.arange(40) % 2], None),
        (lambda X: np.c_[X, np.arange(40) % 2], "precomputed"),
        (preprocessing.normalize, None),
        (preprocessing.normalize, "precomputed"),
    ],
)
def test_leave_one_out_of_nearly_centred_data_needs_an_explicit_intercept(modify, kernel):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 2000)), rng.standard_normal(40)
    X, y = modify(X - X.mean(axis=0)), y - y.mean()
    inputs = X @ X.T if kernel else X
    with pytest.raises(ValueError, match="pass intercept=True"):
        leave_one_out(inputs, y, kernel=kernel)
    residuals = leave_one_out(inputs, y, kernel=kernel, intercept=True)
    assert np.mean(residuals**2) == pytest.approx(y.var(), rel=0.2)


def test_the_scored_model_is_the_returned_model():
    X, y = load_diabetes(return_X_y=True)
    y = y - y.mean()
    weights = np.exp(y / 40)
    model = RidgelessCV(fit_intercept=False).fit(X, y, sample_weight=weights)
    expected = brute_force.compute_loo_residuals(
        X, y, ridgeless.Ridge(model.penalty_), weights=weights
    )
    assert_allclose(model.loo_residuals_, expected)
    assert -model.best_score_ == pytest.approx(np.average(expected**2, weights=weights))
    with pytest.raises(ValueError, match="fit_intercept=True"):
        model.fit(X[:8] - X[:8].mean(axis=0), y[:8], sample_weight=weights[:8])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_residuals_cover_every_row_and_target(kernel):
    rng = np.random.default_rng(0)
    X, y, weights = rng.standard_normal((20, 3)), rng.standard_normal((20, 2)), np.arange(20) % 3
    model = RidgelessCV([0.1, 10], kernel).fit(X, y, sample_weight=weights)
    refit = RidgelessRegressor(model.penalty_, kernel)
    expected = [
        y[i] - refit.fit(X, y, weights * (np.arange(20) != i)).predict(X[[i]])[0] for i in range(20)
    ]
    assert_allclose(model.loo_residuals_, expected)
    assert model.rank_ == (3 if kernel == "linear" else np.count_nonzero(weights) - 1)


def test_a_precomputed_linear_kernel_is_held_out_as_its_features_are():
    rng = np.random.default_rng(0)
    X, y = preprocessing.scale(rng.standard_normal((30, 5))), 10 + rng.standard_normal(30)
    expected = brute_force.compute_loo_residuals(X, y)
    assert_allclose(leave_one_out(X, y), expected)
    assert_allclose(leave_one_out(X @ X.T, y, kernel="precomputed"), expected)
