"""Data as people prepare them: centred, scaled, in low precision, labelled, saved as text."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge as SklearnRidge
from sklearn.preprocessing import StandardScaler

import ridgeless
from core import brute_force
from ridgeless import Covariance, Ridge, leave_one_out

pytestmark = pytest.mark.filterwarnings("error", "ignore:columns .* of X are so much smaller")

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((40, 200)), RNG.standard_normal(40)


def compute_unit_risk(X, **options):
    return ridgeless.risk(X, np.ones(X.shape[1]), test_cov=1, noise_cov=1, **options)


def check_rank(X, rank, rtol=1e-7):
    """The variance must be that of the largest singular values, by every route to it."""
    expected = np.sum(np.linalg.svdvals(np.asarray(X, dtype=float))[:rank] ** -2)
    given = {"beta": np.ones(X.shape[1]), "test_cov": 1, "noise_cov": 1}
    curves = (
        ridgeless.risk_by_samples(X, **given),
        ridgeless.risk_by_features(X, **given),
        ridgeless.risk_by_penalty(X, penalties=[1, 0], **given),
    )
    assert compute_unit_risk(X).rank == rank
    assert_allclose(
        [compute_unit_risk(X).variance, *(c.variance[-1] for c in curves)], expected, rtol=rtol
    )


def round_trip_text(X, style):
    return pd.read_csv(io.StringIO(pd.DataFrame(X).to_csv(index=False, float_format=style))).values


@pytest.mark.parametrize(
    "prepare",
    [
        lambda A: A,
        lambda A: A.astype(np.float32),
        lambda A: round_trip_text(A, "%.6f"),
        lambda A: round_trip_text(A, "%.5g"),
    ],
)
def test_leave_one_out_centres_again_without_the_row(prepare):
    residuals = leave_one_out(prepare(X - X.mean(0)), prepare((Y - Y.mean())[:, None]))[:, 0]
    assert_allclose(residuals, brute_force.compute_loo_residuals(X, Y, intercept=True), atol=1e-3)
    assert np.mean(residuals**2) == pytest.approx(0.63, abs=0.005)


def test_leave_one_out_when_only_X_is_centred():
    others = ~np.eye(40, dtype=bool)
    fits = [
        (X[i] - X[k].mean(0)) @ np.linalg.pinv(X[k] - X[k].mean(0), 1e-9) @ Y[k]
        for i, k in enumerate(others)
    ]
    assert_allclose(leave_one_out(X - X.mean(0), Y), Y - fits)
    choice = ridgeless.choose_penalty(X - X.mean(0), Y, [0])
    assert (choice.error, choice.model.intercept) == (pytest.approx(np.mean((Y - fits) ** 2)), 0)


def test_centred_data_are_recognised_by_each_way_of_choosing_a_penalty():
    centred, y, grid = X - X.mean(0), Y - Y.mean(), [0, 10, 1000]
    for cv in "loo", "gcv":
        expected = ridgeless.choose_penalty(X, Y, grid, cv=cv, intercept=True).errors
        for inputs, kernel in (centred, None), (centred @ centred.T, "precomputed"):
            found = ridgeless.choose_penalty(inputs, y, grid, cv=cv, kernel=kernel)
            assert_allclose(found.errors, expected)
    assert np.abs(leave_one_out(centred, y, intercept=False)).max() < 1e-10  # if you insist


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("constant", [0.1, 1 / 3, 1234.567])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(("data", "rank"), [(X, 39), (X.T, 40)])
def test_a_constant_column_after_scaling(data, rank, first, constant, dtype):
    padded = np.insert(data, 0 if first else data.shape[1], constant, axis=1).astype(dtype)
    check_rank(StandardScaler().fit_transform(padded), rank, 1e-7 if dtype is np.float64 else 1e-4)


def test_the_variance_after_scaling():
    scaled = StandardScaler().fit_transform(np.c_[X, np.full(40, 0.1)])
    assert scaled[0, -1] != 0
    assert compute_unit_risk(scaled).variance == pytest.approx(0.229, abs=5e-4)


def test_a_constant_column_after_scaling_and_a_split():
    scaled = StandardScaler().fit_transform(np.c_[X.T, np.full(200, 1 / 3)])
    assert scaled[0, -1] != 0
    check_rank(scaled[:150], 40)
    check_rank(np.c_[np.ones(200), scaled], 41)


@pytest.mark.parametrize("mean", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("n", [5, 40])
def test_a_large_mean_then_centring(n, mean):
    data = X[:n] + mean * np.eye(200)[7]
    centred = data - data.mean(axis=0)
    check_rank(centred, n - 1, 1e-6)
    check_rank(centred.T, n - 1, 1e-6)  # tall, and centred by rows


def test_other_ways_to_lose_a_rank():
    both = X - X.mean(axis=0) - X.mean(axis=1, keepdims=True) + X.mean()
    check_rank(both, 39)
    check_rank(both.T, 39)
    check_rank(PCA().fit_transform(X), 39)
    check_rank(round_trip_text(StandardScaler().fit_transform(X), "%.5f"), 39, 1e-4)
    check_rank(X[:2] - X[:2].mean(axis=0), 1)
    check_rank(StandardScaler().fit_transform(np.c_[X.T, X[0] + 273.15]), 40)


@pytest.mark.parametrize("size", [1e-6, 1e-15, 1e-30])
def test_a_small_column_of_real_data_is_kept(size):
    def get_rank(data):
        is_like_residue = size < 100 * np.finfo(data.dtype).eps
        return compute_unit_risk(data, keep_small_columns=is_like_residue).rank

    tall = X.T * np.r_[np.ones(39), size]
    for data in tall, tall - tall.mean(axis=0):
        assert get_rank(data) == 40
    beside = np.c_[X.T - X.T.mean(axis=0), np.abs(X[0, ::-1]) * size]
    assert get_rank(beside) == get_rank(beside.astype(np.float32)) == 41
    assert get_rank(np.c_[tall / size, np.ones(200)]) == 41
    assert get_rank(np.c_[X.T, np.full(200, size)]) == 41


def test_a_computed_product_of_low_rank_is_never_given_one_more():
    rng = np.random.default_rng(1)
    for dtype in [np.float32, np.float64] * 150:
        n, p, rank = *rng.integers(5, 30, 2), rng.integers(1, 5)
        A, B = (rng.standard_normal(shape).astype(dtype) for shape in [(n, rank), (rank, p)])
        assert compute_unit_risk(A @ B).rank == rank


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("kind", ["wide", "square", "steep", "low rank", "centred"])
def test_ridge_takes_low_precision_at_face_value(kind, dtype):
    rng = np.random.default_rng(2)
    data = {
        "wide": X,
        "square": rng.standard_normal((200, 200)),
        "steep": X.T * 0.8 ** np.arange(40) @ np.linalg.qr(X[:, :40])[0],
        "low rank": X[:, :10] @ X[:10],
        "centred": X - X.mean(axis=0),
    }[kind].astype(dtype)
    same, y = data.astype(float), rng.standard_normal(len(data))
    for intercept in False, True:
        expected = SklearnRidge(1, fit_intercept=intercept).fit(same, y).coef_
        found = ridgeless.regress(data, y, Ridge(1), intercept=intercept).coefficients
        assert_allclose(found, expected, atol=1e-9)
    expected = leave_one_out(same, y, 1, intercept=True)
    assert_allclose(leave_one_out(data, y, [0, 1], intercept=True)[1], expected)
    given = {"beta": np.ones(data.shape[1]), "test_cov": 1, "noise_cov": 1}
    expected = ridgeless.risk(same, **given, estimator=Ridge(1)).total
    assert_allclose(ridgeless.risk_by_penalty(data, penalties=[0, 1], **given).total[1], expected)


@pytest.mark.parametrize("shape", [(200, 220), (220, 200), (100, 100)])
def test_float16_keeps_a_full_rank(shape):
    data = np.random.default_rng(3).standard_normal(shape).astype(np.float16)
    check_rank(data, min(shape))
    data[-1] = data[0]
    assert compute_unit_risk(data).rank == min(shape[0] - 1, shape[1])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_coarse_column_does_not_blur_the_exact_ones_beside_it(dtype):
    table = pd.DataFrame({"time": 1_700_000_000 + np.arange(200), "x": X[0].astype(dtype)})
    y = np.arange(200) / 100 + table.x.to_numpy(float)
    assert_allclose(ridgeless.regress(table, y, intercept=True).coefficients, [0.01, 1])


FRAME = pd.DataFrame([[2, 0, 0], [0, 0.5, 0]], index=["ann", "bob"], columns=list("abc"))
BETA, SIGMA = (pd.Series(values, index=list("abc")) for values in ([1, -1, 2], [3, 2, 0.1]))


@pytest.mark.parametrize(
    "test_cov",
    [
        SIGMA.sort_values(),
        pd.DataFrame(np.diag(SIGMA), list("abc"), list("abc")).loc[list("bca"), list("cab")],
        Covariance(SIGMA.sort_values()),
        Covariance.from_points(
            pd.DataFrame(np.diag(3 * SIGMA) ** 0.5, columns=list("abc"))[list("cab")]
        ),
        [3, 2, 0.1],
    ],
)
def test_pandas_arguments_are_matched_by_label(test_cov):
    result = ridgeless.risk(FRAME, BETA.sort_values(), test_cov=test_cov, noise_cov=0.04)
    assert result.total == pytest.approx(0.75)


def test_rows_and_test_columns_are_matched_by_label():
    y, backwards = pd.Series({"bob": 1, "ann": 4}), pd.Series({"bob": 1, "ann": 0})
    assert_allclose(ridgeless.fit(FRAME, y), [2, 2, 0])
    assert_allclose(ridgeless.fit(FRAME, y, sample_weight=backwards), [0, 2, 0])
    model = ridgeless.regress(FRAME, y)
    assert_allclose(model.predict(FRAME[list("cab")]), [4, 1])
    assert model.noise_term(FRAME * [1, 3, 1], noise_cov=backwards) == pytest.approx(4.5)
    assert model.test_error(FRAME, y, noise_cov=0).total == pytest.approx(0)


@pytest.mark.parametrize(
    ("X", "beta", "test_cov"),
    [
        (FRAME, BETA.rename({"b": "z"}), 1),
        (FRAME.values, BETA, SIGMA.sort_values()),
        (pd.DataFrame(FRAME.values), pd.Series(BETA.values).sort_values(), 1),
        (FRAME, pd.Series(BETA.values).sort_values(), 1),
    ],
)
def test_labels_with_two_readings_are_refused(X, beta, test_cov):
    with pytest.raises(ValueError, match=r"has the labels .* by position"):
        ridgeless.risk(X, beta, test_cov=test_cov, noise_cov=1)


def test_unnamed_rows_are_matched_by_position():
    """As after a split, when a scaler has dropped the index of X but not that of y."""
    y = pd.Series([4, 1], index=[17, 5])
    assert_allclose(ridgeless.fit(pd.DataFrame(FRAME.values), y), [2, 2, 0])


@pytest.mark.slow
@pytest.mark.parametrize("decay", [1, 12])
def test_a_pickled_risk_is_small_and_whole(decay):
    spectrum = np.arange(1.0, 50_001) ** -decay
    data = ridgeless.random_design(100, spectrum, 0)
    result = ridgeless.risk(data, np.ones(50_000), test_cov=spectrum, noise_cov=1)
    copy = pickle.loads(saved := pickle.dumps(result))
    assert len(saved) < data.nbytes / 30
    assert repr(copy) == repr(result)
    assert_allclose(
        [copy.by_direction.variance.sum(), copy.by_observation.variance.sum()], copy.variance
    )


def test_a_large_breakdown_is_pickled_only_if_it_was_asked_for():
    result = ridgeless.risk(np.eye(2, 400), np.ones(400), test_cov=np.eye(400) + 1, noise_cov=1)
    with pytest.raises(ValueError, match="before you pickle"):
        _ = pickle.loads(pickle.dumps(result)).by_direction
    expected = result.by_direction.variance
    assert_allclose(pickle.loads(pickle.dumps(result)).by_direction.variance, expected)


@pytest.mark.parametrize("scales", [1e-310, 1e307, np.r_[1e-310, np.ones(5)][:, None]])
@pytest.mark.parametrize("transform", [False, True])
def test_the_ends_of_the_range_of_a_float(scales, transform, capfd):
    data = (X[:6, :9] * scales).T if transform else X[:6, :9] * scales
    given = {"beta": np.ones(data.shape[1]), "test_cov": 1, "noise_cov": 1}
    given["keep_small_columns"] = True
    for call in [
        lambda: ridgeless.risk(data, **given).total,
        lambda: ridgeless.risk_by_samples(data, **given).total,
        lambda: ridgeless.risk_by_features(data, **given).total,
        lambda: ridgeless.risk_by_penalty(data, penalties=[0, 1], **given).total,
        lambda: leave_one_out(data, np.arange(len(data)), keep_small_columns=True),
    ]:
        with pytest.raises(ValueError, match=r"float.*rescale"):
            call()
    assert capfd.readouterr() == ("", "")
