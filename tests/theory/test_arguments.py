"""Argument validation, and the doctests."""

import doctest

import numpy as np
import pytest

from ridgeless import theory

VALID_ARGUMENTS = {
    "gaussian_risk": {"n": 5, "p": [1, 9], "signal": 1, "noise_var": 1},
    "isotropic_limit": {"gamma": [0.5, 2], "signal": 1, "noise_var": 1},
    "effective_ranks": {"spectrum": [2, 1]},
    "critical_index": {"spectrum": [2, 1], "n": 1},
    "effective_penalty": {"spectrum": [2, 1], "n": 1},
    "deterministic_equivalent": {"spectrum": [2, 1], "beta": [1, 1], "n": 1, "noise_var": 1},
}


@pytest.mark.parametrize(
    ("function", "overrides", "message"),
    [
        ("gaussian_risk", {"n": 2.5}, "n must be a whole number"),
        ("gaussian_risk", {"p": -1}, "p must not be negative"),
        ("gaussian_risk", {"p": 0}, "signal must be 0 where p is 0"),
        ("gaussian_risk", {"signal": [1, 2, 3]}, r"p \(2,\), signal \(3,\)"),
        ("gaussian_risk", {"omitted": np.nan}, "omitted must be finite"),
        ("isotropic_limit", {"gamma": -2}, "gamma must not be negative"),
        ("isotropic_limit", {"penalty_per_row": -1}, "penalty_per_row must not be negative"),
        ("effective_ranks", {"spectrum": np.eye(2)}, "spectrum must be a non-empty vector"),
        ("effective_ranks", {"spectrum": [1, -1]}, "spectrum must not be negative"),
        ("effective_ranks", {"spectrum": [0, 0]}, "spectrum must hold a positive"),
        ("effective_ranks", {"spectrum": []}, "spectrum"),
        ("critical_index", {"b": 0}, "b must be positive"),
        ("critical_index", {"n": 0}, "n must be a whole number of at least 1"),
        ("effective_penalty", {"n": [1, 0]}, "n must"),
        ("effective_penalty", {"penalty": -1}, "penalty must be above the pole"),
        ("deterministic_equivalent", {"n": [1, 2], "penalty": [1, 2, 3]}, "broadcast"),
        ("deterministic_equivalent", {"test_cov": [1, 2, 3]}, "test_cov must"),
        ("deterministic_equivalent", {"beta": [1]}, "beta must"),
        ("deterministic_equivalent", {"noise_var": [1, 2]}, "noise_var must"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_parameter(function, overrides, message):
    with pytest.raises(ValueError, match=message):
        getattr(theory, function)(**VALID_ARGUMENTS[function] | overrides)


@pytest.mark.parametrize("name", theory.__all__)
def test_doctest_passes(name):
    (example,) = doctest.DocTestFinder().find(getattr(theory, name))
    result = doctest.DocTestRunner().run(example)
    assert result.attempted > 0
    assert result.failed == 0
