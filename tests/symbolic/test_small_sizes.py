"""Entry-by-entry proofs and exact fractions."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy import Matrix, Rational, diag

import ridgeless
from ridgeless.symbolic import Model, exact_risk, prove_entrywise, symbolic_matrix

lam, U = symbolic_matrix("lambda", 3), symbolic_matrix("u", 3, 3)
a, B, X = symbolic_matrix("a", 3), symbolic_matrix("b", 3, 2), symbolic_matrix("x", 2, 3)
v, s = symbolic_matrix("v", 2), symbolic_matrix("s", 2)
D = symbolic_matrix("d", 2, 2, symmetric=True)
Sigma = U * diag(*lam) * U.T
M = B.T * Sigma * B
t = sympy.Symbol("t", positive=True)
diagonal_terms = D[0, 0] * M[0, 0] + D[1, 1] * M[1, 1]
aligned = exact_risk([[s[0], 0, 0], [0, s[1], 0]], a, test_cov=lam, noise_cov=t).total

CLAIMS = {
    "bias by direction": (
        a.T * Sigma * a,
        sum(lam[j] * U[:, j].dot(a) ** 2 for j in range(3)),
        sum(lam[j] * U[j, :].dot(a) ** 2 for j in range(3)),
    ),
    "variance by direction": (
        (Sigma * B * B.T).trace(),
        sum(lam[j] * (B.T * U[:, j]).norm() ** 2 for j in range(3)),
        sum(lam[j] * B[j, :].norm() ** 2 for j in range(3)),
    ),
    "by observation": (
        (Sigma * B * diag(*v) * B.T).trace(),
        v[0] * M[0, 0] + v[1] * M[1, 1],
        v[1] * M[0, 0] + v[0] * M[1, 1],
    ),
    "correlated": (
        (Sigma * B * D * B.T).trace(),
        diagonal_terms + 2 * D[0, 1] * M[0, 1],
        diagonal_terms + D[0, 1] * M[0, 1],
    ),
    "aligned": (
        aligned,
        lam[2] * a[2] ** 2 + t * (lam[0] / s[0] ** 2 + lam[1] / s[1] ** 2),
        lam[2] * a[2] ** 2 + t * (lam[0] / s[0] + lam[1] / s[1]),
    ),
    "inverse": (X * X.T * (X * X.T).inv(method="ADJ"), sympy.eye(2), diag(1, 2)),
    "zero matrix": (D * v * t - t * (D * v), 0, v),
    "roots": ((sympy.sqrt(t / 2) + 1) ** 2, t / 2 + sympy.sqrt(2 * t) + 1, t / 2 + 1),
    "numbers": (Matrix([[1, 2]]) * Matrix([3, 4]), 11, 12),
    "shapes": (B, B, B.T),
}


@pytest.mark.parametrize(("lhs", "rhs", "wrong_rhs"), CLAIMS.values(), ids=CLAIMS)
def test_identity_is_proved_briefly_and_its_false_variant_is_refuted(lhs, rhs, wrong_rhs):
    proof, failed = prove_entrywise(lhs, rhs), prove_entrywise(lhs, wrong_rhs)
    assert proof
    assert failed.verdict == "refuted"
    assert "..." not in repr(proof)
    assert len(proof._repr_markdown_().splitlines()) <= 8


def test_a_false_claim_has_an_integer_counterexample():
    lhs, rhs = D * v / t, (D + diag(0, t)) * v / t
    example = prove_entrywise(lhs, rhs).counterexample
    assert all(value.is_Integer and abs(value) <= 2 for value in example.values())
    assert example[t] > 0
    assert example.left == lhs.subs(example) != rhs.subs(example) == example.right


@pytest.mark.slow
def test_a_non_polynomial_identity_is_undecided():
    result = prove_entrywise(sympy.sin(t) ** 2 + sympy.cos(t) ** 2, 1)
    assert (result.verdict, result.counterexample) == ("undecided", None)


def test_a_long_formula_is_summarised():
    lhs, rhs, _ = CLAIMS["correlated"]
    assert repr(prove_entrywise(lhs, rhs)).splitlines()[1:3] == [
        "the left side",
        f" = a sum of {len(sympy.expand(lhs).args)} terms    [multiply out]",
    ]


W = [[1, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    ("X", "test_cov", "beta", "noise_cov", "bias", "variance"),
    [
        (np.eye(2, 3), [4, 1, 0.01], [1, 2, 3], 0, "0.09", "0"),
        (np.eye(2, 3), [4, 1, 0.01], [1, 2, 0], 0, "0", "0"),
        ([[2, 0, 0], [0, 0.5, 0]], [3, 2, 0.1], [1, -1, 2], 0.04, "0.4", "0.35"),
        ([[0, 2, 0], [0, 0, 0.5]], [3, 2, 0.1], [1, -1, 2], np.float32(0.04), "3", "0.036"),
        (pd.DataFrame(W), [4, 1, 1], pd.Series([1, 1, 1]), [1, 4], "2/3", "6"),
        (Matrix(W), diag(4, 1, 1), Matrix([1, 1, 1]), [4, Fraction(1)], "2/3", "9"),
        (W, [4, 1, 1], [1, 1, 1], [[1, 1], [1, 4]], "2/3", "4"),
    ],
)
def test_worked_examples(X, test_cov, beta, noise_cov, bias, variance):
    r = exact_risk(X, beta, test_cov=test_cov, noise_cov=noise_cov)
    assert (r.squared_bias, r.variance) == (Rational(bias), Rational(variance))
    assert r.total == Rational(bias) + Rational(variance)


@pytest.mark.parametrize(("n", "p", "rank"), [(2, 4, 2), (4, 2, 2), (3, 4, 2), (2, 3, 0)])
@pytest.mark.parametrize("has_custom_estimator", [False, True])
def test_exact_risk_agrees_with_floating_point(n, p, rank, has_custom_estimator):
    rng = np.random.default_rng(0)
    X = rng.integers(-5, 6, (n, rank)) @ rng.integers(-5, 6, (rank, p))
    beta, L, K = rng.integers(1, 6, p), rng.integers(-3, 4, (p, p)), rng.integers(-3, 4, (n, n))
    B = rng.integers(-3, 4, (p, n)) if has_custom_estimator else None
    exact, rounded = (
        risk(X, beta, test_cov=L @ L.T, noise_cov=K @ K.T, estimator=B)
        for risk in (exact_risk, ridgeless.risk)
    )
    assert float(exact.squared_bias) == pytest.approx(rounded.squared_bias)
    assert float(exact.variance) == pytest.approx(rounded.variance)


def test_a_decimal_is_marked_as_exact_or_rounded():
    latex = exact_risk(W, [1, 1, 1], test_cov=[4, 1, 1], noise_cov=0.04)._repr_markdown_()
    assert r"2/3 \approx 0.666667" in latex
    assert "3/25 = 0.12" in latex


def compute_risk(**overrides):
    return exact_risk(**{"X": W, "beta": [1, 1, 1], "test_cov": 1, "noise_cov": 1} | overrides)


INVALID_CALLS = {
    "X must be a matrix": lambda: compute_risk(X=[1, 2, 3]),
    "X must be a regular array": lambda: compute_risk(X=[[1, 2, 3], [1]]),
    "X has 900 entries": lambda: compute_risk(X=np.ones((30, 30))),
    "beta must have shape": lambda: compute_risk(beta=[1, 1]),
    "beta contains NaN": lambda: compute_risk(beta=[1, 1, np.nan]),
    "test_cov contains NaN or infinity": lambda: compute_risk(test_cov=np.inf),
    "beta contains the complex": lambda: compute_risk(beta=[1, 1, 1j]),
    "test_cov must have shape": lambda: compute_risk(test_cov=[1, 1]),
    "noise_cov has a negative": lambda: compute_risk(noise_cov=[1, -1]),
    "noise_cov is not symmetric": lambda: compute_risk(noise_cov=[[1, 0], [1, 1]]),
    "noise_cov is not positive semidefinite": lambda: compute_risk(noise_cov=[[1, 2], [2, 1]]),
    "estimator must have shape": lambda: compute_risk(estimator=W),
    "estimator must be a regular array": lambda: compute_risk(estimator="ridge"),
    "penalty must be above": lambda: compute_risk(estimator=ridgeless.Ridge(-1)),
    "steps must be at most": lambda: compute_risk(estimator=ridgeless.EarlyStopping(999, 0.1)),
    "weight must be positive": lambda: compute_risk(estimator=ridgeless.WeightedNorm([1, 0, 1])),
    "lhs contains the float": lambda: prove_entrywise(1 / 3 * v, v / 3),
    "which is zero": lambda: prove_entrywise(1 / (t * (t + 1) - t**2 - t), 1),
    "both called t": lambda: prove_entrywise(t, sympy.Symbol("t")),
    "use Model.prove": lambda: prove_entrywise(Model().X, X),
    "rows must be an integer": lambda: symbolic_matrix("a", 11, 11),
    "needs a square matrix": lambda: symbolic_matrix("a", 2, 3, symmetric=True),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises_an_error_that_names_the_cause(message):
    with pytest.raises(ValueError, match=message):
        INVALID_CALLS[message]()


@pytest.mark.parametrize("design", [W, np.transpose(W), [[1, 2, 0], [2, 4, 0]]])
def test_exact_risk_accepts_every_named_estimator(design):
    p = np.shape(design)[1]
    given = {"test_cov": ridgeless.Covariance(np.eye(p) + 0.5), "noise_cov": 0.3}
    for estimator in [
        *map(ridgeless.Ridge, (0, Fraction(1, 3), -0.5)),
        ridgeless.EarlyStopping(4, Rational(1, 30)),
        ridgeless.WeightedNorm(np.eye(p) + 1),
    ]:
        exact = exact_risk(design, range(p), **given, estimator=estimator).total
        assert exact.is_Rational
        assert float(exact) == pytest.approx(
            ridgeless.risk(design, range(p), **given, estimator=estimator).total
        )


def test_entries_may_mix_radicals_trigonometric_functions_and_symbols():
    actual = exact_risk([[1, 2]], [sympy.sqrt(2), t], test_cov=1, noise_cov=0).total
    assert sympy.expand(actual - (2 * sympy.sqrt(2) - t) ** 2 / 5) == 0
    rotated = exact_risk([[sympy.cos(t), sympy.sin(t)]], [0, 0], test_cov=1, noise_cov=1)
    assert sympy.simplify(rotated.variance) == 1


def test_a_huge_fraction_is_shown_as_a_decimal():
    actual = compute_risk(estimator=ridgeless.EarlyStopping(100, Fraction(1, 10**30)))
    assert repr(actual).startswith("squared bias = 3.0000")


def test_a_penalty_stays_exact():
    for penalty in t, Fraction(1, 3):
        actual = exact_risk([[1]], [1], test_cov=1, noise_cov=1, estimator=ridgeless.Ridge(penalty))
        assert sympy.simplify(actual.total - (1 + penalty**2) / sympy.S(1 + penalty) ** 2) == 0


def test_a_covariance_from_points_stays_exact():
    Sigma = ridgeless.Covariance.from_points(np.eye(3))
    assert exact_risk(W, [1, 1, 1], test_cov=Sigma, noise_cov=1).total == Rational(5, 9)
