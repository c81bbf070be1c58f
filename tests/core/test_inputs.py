"""Bad input gets a ValueError that names the argument and the cause."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import ridgeless
from ridgeless import EarlyStopping, Ridge, WeightedNorm

pytestmark = pytest.mark.filterwarnings("error")

W = [[1, 0, 1], [0, 1, 1]]
VALID_ARGUMENTS = {"X": W, "beta": [1, 1, 1], "test_cov": 1, "noise_cov": 1}
simulate = partial(ridgeless.simulate, trials=10, seed=0)
FUNCTIONS = [
    ridgeless.risk,
    ridgeless.risk_by_samples,
    ridgeless.risk_by_features,
    partial(ridgeless.risk_by_penalty, penalties=[1]),
    partial(ridgeless.risk_by_steps, steps=[1], step_size=0.1),
    ridgeless.optimal_penalty,
    simulate,
]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("X", [1, 2, 3], "matrix"),
        ("X", np.zeros((0, 3)), "at least one row"),
        ("X", [[1, 2, 3], [4]], "rectangular"),
        ("X", [[1, 0, np.inf], [0, 1, 1]], "infinity"),
        ("X", [[1, 0, np.nan], [0, 1, 1]], "NaN"),
        ("X", np.array(W) * 1j, "complex"),
        ("X", [["a", "b", "c"]] * 2, "numbers"),
        ("X", pd.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": [1, 2]}), "numbers"),
        ("X", pd.DataFrame([[1, None, 1], [0, 1, 1]], dtype="Int64"), "numbers|NaN"),
        ("X", scipy.sparse.csr_array(W) * 1j, "complex"),
        ("X", np.ma.masked_equal(W, 0), "masked"),
        ("beta", [1, 1], "shape"),
        ("beta", [[1], [1], [1]], "shape"),
        ("beta", [1, None, 1], "NaN"),
        ("test_cov", [1, 1], "shape"),
        ("test_cov", [1, -1e-30, 1], "negative variance"),
        ("test_cov", [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]], "symmetric"),
        ("test_cov", [[1e20, 0, 0], [0, 1, 2], [0, 2, 1]], "negative eigenvalue"),
        ("noise_cov", -1, "negative variance"),
        ("noise_cov", np.eye(3), "shape"),
        ("noise_cov", [[0, 1e-9], [1e-9, 1]], "negative eigenvalue"),
        ("noise_cov", 1j, "complex"),
    ],
)
def test_shared_arguments(name, value, cause):
    for function in FUNCTIONS:
        with pytest.raises(ValueError, match=f"^{name} .*({cause})"):
            function(**VALID_ARGUMENTS | {name: value})


def run_average_curve(**changes):
    good = {"spectrum": [1, 1, 1], "n": 2, "designs": 2, "seed": 0}
    curve = changes.pop("curve", lambda X: ridgeless.risk(**VALID_ARGUMENTS | {"X": X}))
    return ridgeless.average_curve(curve, **good | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ridgeless.fit(W, [1, 2, 3]), "y must have shape"),
        (lambda: ridgeless.fit(W, [1, np.nan]), "y must be finite"),
        (lambda: ridgeless.fit(np.pad([[np.inf]], 300), np.ones(601)), "X .* infinity"),
        (lambda: ridgeless.fit(W, [1, 2], W), r"estimator must have shape \(3, 2\)"),
        (lambda: ridgeless.fit(W, [1, 2], "ridge"), "estimator must be a"),
        (lambda: ridgeless.fit(W, [1, 2], Ridge(-1)), "penalty must be above -1,"),
        (lambda: ridgeless.fit(W, [1, 2], WeightedNorm([1, 0, 1])), "weight .* definite"),
        (lambda: ridgeless.fit(W, [1, 2], WeightedNorm(np.ones((3, 3)))), "weight .* definite"),
        (lambda: ridgeless.fit(W, [1, 2], EarlyStopping(10**4, 1)), "step_size .* 0.666667"),
        (lambda: Ridge([1, 2]), "penalty must be a single number"),
        (lambda: EarlyStopping(1.5, 0.1), "steps must be a whole number"),
        (lambda: EarlyStopping(1, 0), "step_size must be positive"),
        (
            lambda: ridgeless.risk_by_steps(**VALID_ARGUMENTS, steps=[1.5], step_size=1),
            "steps must be a whole",
        ),
        (
            lambda: ridgeless.risk_by_steps(**VALID_ARGUMENTS, steps=[1], step_size=-1),
            "step_size must be pos",
        ),
        (
            lambda: ridgeless.risk_by_samples(**VALID_ARGUMENTS, estimator=np.ones((3, 2))),
            "not be a matrix",
        ),
        (lambda: ridgeless.regress(W, [1, 2], np.ones((3, 2)), intercept=True), "not be a matrix"),
        (lambda: ridgeless.regress(W, [1, 2]).predict([[1, 2]]), "X0 must have 3 columns"),
        (lambda: ridgeless.regress(W, [1, 2]).test_error(W, W, noise_cov=1), "y0 must have shape"),
        (lambda: ridgeless.fit(W, [1, 2], sample_weight=[1, -1]), "sample_weight must not be neg"),
        (lambda: ridgeless.fit(W, [1, 2], sample_weight=[1]), "sample_weight must be a number or"),
        (lambda: ridgeless.fit(W, [1, 2], sample_weight=0), "sample_weight must hold a positive"),
        (lambda: ridgeless.fit(W, [1, 2], SimpleNamespace(gains=sum)), r"gains\(s\) must have"),
        (lambda: ridgeless.leave_one_out(W, [1, 2], 1, estimator=Ridge(1)), "cannot both"),
        (lambda: ridgeless.leave_one_out([[1]], [1], intercept=True), "at least 2 rows"),
        (lambda: ridgeless.choose_penalty(W, [1, 2], cv=[([0], [5])]), "cv must be"),
        (lambda: ridgeless.Covariance([[1, 2], [2, 1]]), "matrix .* negative eigenvalue"),
        (lambda: ridgeless.Covariance.from_points([1, 2]), "X0 must be a matrix"),
        (
            lambda: ridgeless.risk_by_penalty(**VALID_ARGUMENTS, penalties=[[1]]),
            "penalties must be a vector",
        ),
        (
            lambda: ridgeless.risk(**VALID_ARGUMENTS).response_risk(-1),
            "test_noise_var is a negative",
        ),
        (lambda: simulate(**VALID_ARGUMENTS, trials=1), "trials must be"),
        (lambda: simulate(**VALID_ARGUMENTS, seed=-1), "seed must be"),
        (lambda: simulate(**VALID_ARGUMENTS, noise="cauchy"), "noise must be one of"),
        (lambda: run_average_curve(spectrum=[1, -1, 1]), "spectrum must not be negative"),
        (lambda: run_average_curve(spectrum=1), "spectrum must be a non-empty vector"),
        (lambda: run_average_curve(n=0), "n must be"),
        (lambda: run_average_curve(designs=0), "designs must be"),
        (lambda: run_average_curve(curve=np.sum), "curve must return a Curve"),
        (lambda: run_average_curve(designs=1).standard_error, "designs to be at least 2"),
        (lambda: run_average_curve().quantile(90), "q must be between"),
    ],
)
def test_other_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_in_a_computed_covariance_is_accepted(dtype):
    A = np.random.default_rng(0).standard_normal((50, 5)).astype(dtype)
    Sigma = A * np.arange(1, 6, dtype=dtype) @ A.T  # singular, and not exactly symmetric
    result = ridgeless.risk(np.eye(50), np.ones(50), test_cov=Sigma, noise_cov=1)
    assert result.variance == pytest.approx(np.trace(Sigma), rel=1e-6)
