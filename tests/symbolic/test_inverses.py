"""Identities with inverses, rejection of inverses that may not exist, and counterexamples."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import Identity, MatrixSymbol, Trace

from ridgeless.symbolic import Model
from ridgeless.symbolic.symbols import Definite, Semidefinite, Tall, Wide
from symbolic_numbers import evaluate_numerically

m, equal, tall = Model(), Model(equal_variances=True), Model(tall=True)
X, G, B, Sigma, D, beta, n, p, k = m.X, m.G, m.B, m.Sigma, m.D, m.beta, m.n, m.p, m.size("k")
I, I_n = Identity(p), Identity(n)
rho, tau = sympy.symbols("rho tau", positive=True)
c = sympy.Symbol("c", real=True)
W, V, N, C = map(m.positive_definite, "WVNC", (p, p, n, k), strict=True)
u, v, y, z, e = (MatrixSymbol(x, rows, 1) for x, rows in zip("uvyze", [p, p, n, n, n], strict=True))
A, K, Q, U = (
    MatrixSymbol("A", p, p),
    MatrixSymbol("K", p, p),
    MatrixSymbol("Q", n, n),
    MatrixSymbol("U", p, k),
)

B0 = X.T * G.I
P, ridge, weighted = B0 * X, (X.T * X + rho * I).I * X.T, W.I * X.T * (X * W.I * X.T).I
R, R_tau, R_p = (G + rho * I_n).I, (G + tau * I_n).I, (X.T * X + rho * I).I
updated, s = (W + u * u.T).I, u.T * W.I * u
T, H = tall.X, (tall.X.T * tall.X).I
gls = (T.T * N.I * T).I * T.T * N.I
root, d = sympy.sqrt(2 * n) * rho, sympy.Symbol("d", nonzero=True)
defines_Q = {(G + c * I_n) * Q: I_n}


def build_risk(model, B):
    return model.E((model.x0.T * (B * (model.X * beta + model.eps) - beta)) ** 2)


def assume_invertible(*matrices):
    return {M * M.I: Identity(M.rows) for M in matrices}


# Each row is lhs, an equal rhs, a similar but unequal rhs, and the assumptions.
WIDE = {
    "push-through": (ridge, X.T * R, X.T * R_tau),
    "push-through in full": (ridge, X.T * (X * X.T + rho * I_n).I, B0),
    "push-through, not symmetric": ((I + Sigma * W).I * Sigma, Sigma * (I + W * Sigma).I, Sigma),
    "Woodbury": (
        (W + U * C * U.T).I,
        W.I - W.I * U * (C.I + U.T * W.I * U).I * U.T * W.I,
        W.I - W.I * U * (C + U.T * W.I * U).I * U.T * W.I,
    ),
    "Kalman gain": (
        beta.T * (W.I + X.T * N.I * X).I * X.T * N.I * y,
        beta.T * W * X.T * (X * W * X.T + N).I * y,
        beta.T * W * X.T * (X * W * X.T + N.I).I * y,
    ),
    "resolvent": (R - R_tau, (tau - rho) * R * R_tau, (rho - tau) * R * R_tau),
    "resolvents commute": (
        y.T * R * R_tau * D * y,
        y.T * R_tau * R * D * y,
        y.T * R * D * R_tau * y,
    ),
    "second resolvent": (W.I - V.I, W.I * (V - W) * V.I, (V - W) * W.I * V.I),
    "parallel sum": ((W.I + V.I).I, W * (W + V).I * V, W + V),
    "Hua": ((W + W * V.I * W).I + (W + V).I, W.I, V.I),
    "Sherman-Morrison": (updated, W.I - W.I * u * u.T * W.I / (1 + s), W.I - u * u.T / (1 + s)),
    "with m.scalar": (updated * u, W.I * u / (1 + m.scalar(s)), W.I * u / (2 + m.scalar(s))),
    "leverage": (u.T * updated * u, s / (1 + s), 1 / (1 + s)),
    "trace of an update": (Trace(W.I) - Trace(updated), u.T * W**-2 * u / (1 + s), s / (1 + s)),
    "downdate": (
        updated * u / (1 - u.T * updated * u),
        W.I * u,
        updated * u,
    ),
    "Sherman-Morrison, not symmetric": (
        (A + u * v.T).I,
        A.I - A.I * u * v.T * A.I / (1 + v.T * A.I * u),
        A.I - A.I * v * u.T * A.I / (1 + v.T * A.I * u),
        assume_invertible(A, A + u * v.T, 1 + v.T * A.I * u),
    ),
    "ridge bias": (X.T * R * X - I, -rho * R_p, rho * R_p),
    "ridge variance": (ridge * ridge.T, X.T * R**2 * X, R_p),
    "degrees of freedom": (Trace(X * ridge), n - rho * Trace(R), p - rho * Trace(R)),
    "second degrees of freedom": (Trace((ridge * X) ** 2), Trace(G**2 * R**2), Trace(G * R)),
    "the two resolvents": (Trace(R_p) - Trace(R), (p - n) / rho, 0),
    "ridge risk": (
        build_risk(equal, ridge),
        rho**2 * beta.T * R_p * Sigma * R_p * beta + m.sigma**2 * Trace(Sigma * X.T * R**2 * X),
        rho * beta.T * R_p * Sigma * R_p * beta + m.sigma**2 * Trace(Sigma * X.T * R**2 * X),
    ),
    "ridge off the row space": ((I - P) * R_p, (I - P) / rho, I - P),
    "penalty for each row": ((X.T * X / n + rho * I).I, n * (X.T * X + n * rho * I).I, R_p),
    "noise that may be zero": ((I_n + m.sigma**2 * G).I * G, G * (I_n + m.sigma**2 * G).I, G),
    "weighted norm interpolates": (X * weighted, I_n, X * W * B0),
    "its variance": (
        Trace(W * weighted * D * weighted.T),
        Trace(D * (X * W.I * X.T).I),
        Trace(D * (X * W * X.T).I),
    ),
    "its variance is least": (
        Trace(W * B * D * B.T) - Trace(W * weighted * D * weighted.T),
        Trace(W * (B - weighted) * D * (B - weighted).T),
        0,
        {X * B: I_n},
    ),
    "rescaled rows": ((N * X).T * (N * X * X.T * N).I * N, B0, B0 * N),
    "a given inverse": (Q * (G + c * I_n), I_n, Q * G, defines_Q),
    "a given inverse is symmetric": (Q.T * G, G * Q, G, defines_Q),
    "trace of a given inverse": (Trace(G * Q), n - c * Trace(Q), n, defines_Q),
    "a given inverse, expanded": ((G + c * I_n).I, Q, G.I, {G * Q + c * Q: I_n}),
    "a given inverse as the value": (Q * G, I_n - c * Q, I_n, {I_n: (G + c * I_n) * Q}),
    "two given inverses": (K * X.T, X.T * Q, B0, defines_Q | {(X.T * X + c * I) * K: I}),
    "leave one out": (
        c * e.T * R * e,
        e.T * R * y,
        e.T * y,
        {(G + rho * I_n) * z: y - c * e, e.T * z: 0},
    ),
    "a definition": (A * A, A, I, {A: P}),
    "a number's definition": (R, (G + n * tau * I_n).I, R_tau, {rho: n * tau}),
    "commuting": (A * K * A, A**2 * K, A * K**2, {A * K: K * A}),
    "complements": (A * K, K * A, 0, {A + K: I}),
    "orthonormal columns": (Trace(U * C * U.T), Trace(C), k, {U.T * U: Identity(k)}),
    "an eigenvector": ((Sigma + rho * I).I * u, u / (tau + rho), u / rho, {Sigma * u: tau * u}),
    "a right inverse has full rank": ((B.T * B).I * B.T * B, I_n, G, {X * B: I_n}),
    "residuals of ridge": ((I_n - X * ridge).I, I_n + G / rho, I_n + G),
    "generalised cross-validation": (
        1 / Trace(I_n - X * ridge),
        1 / (rho * Trace(R)),
        1 / Trace(R),
    ),
    "a posterior covariance": (
        (W - W * X.T * (X * W * X.T + N).I * X * W).I,
        W.I + X.T * N.I * X,
        W,
    ),
    "two inverses cleared on one side": (
        (W + V).I * (W + Sigma).I * (W + Sigma) * (W + V) * ((W + Sigma) * (W + V)).I,
        (W + V).I * (W + Sigma).I,
        (W + Sigma).I * (W + V).I,
    ),
    "an irrational penalty": (
        (X.T * X + root * I).I * X.T,
        X.T * (G + root * I_n).I,
        X.T * R,
        {c: 1},
    ),
    "a difference that is not zero": ((R - R_tau) / (tau - rho), R * R_tau, R, {tau - rho: d}),
    "a trace that is not zero": (
        Trace(Sigma / Trace(Sigma)),
        1,
        p,
        {Trace(Sigma) * Trace(Sigma).I: 1},
    ),
    "a chain of definitions": (c * A, 2 * A, A, {c: rho, rho: 2}),
    "a ratio of sizes": (Trace(P) / p, rho, 1, {n / p: rho}),
    "a given symmetry": (u.T * A * v, v.T * A * u, u.T * v, {A.T: A}),
    "factors of an invertible product": (A.I * A, I, A, {I: (A * K).I * A * K}),
    "an invertible Sigma": (
        X * Sigma.I * X.T * (X * Sigma.I * X.T).I,
        I_n,
        G,
        assume_invertible(Sigma),
    ),
}
TALL = {
    "least squares is unbiased": (H * T.T * T, I, H),
    "hat matrix": ((T * H * T.T) ** 2, T * H * T.T, I_n),
    "its trace": (Trace(T * H * T.T), p, n),
    "its risk": (build_risk(tall, H * T.T), Trace(Sigma * H * T.T * D * T * H), Trace(Sigma * H)),
    "tall push-through": ((T.T * T + rho * I).I * T.T, T.T * (tall.G + rho * I_n).I, H * T.T),
    "Gauss-Markov": (
        B * N * B.T - (T.T * N.I * T).I,
        (B - gls) * N * (B - gls).T,
        0,
        {B * T: I},
    ),
}
CLAIMS = {name: (m, *row, {})[:5] for name, row in WIDE.items()}
CLAIMS |= {name: (tall, *row, {})[:5] for name, row in TALL.items()}
parametrize_claims = pytest.mark.parametrize(
    ("model", "lhs", "rhs", "wrong_rhs", "given"), CLAIMS.values(), ids=CLAIMS
)


@pytest.mark.slow
@parametrize_claims
def test_an_identity_is_proved_in_both_directions(model, lhs, rhs, wrong_rhs, given):
    for proof in model.prove(lhs, rhs, given), model.prove(rhs, lhs, given):
        assert (proof.verdict, proof.counterexample) == ("proved", None)
        chain = [row.partition("    [")[0][3:] for row in repr(proof).splitlines() if row[0] == " "]
        assert len(set(chain)) == len(chain) or "as typed" in repr(proof)
        assert len(proof.lines) <= 17


@pytest.mark.slow
@parametrize_claims
def test_a_false_claim_has_a_valid_counterexample(model, lhs, rhs, wrong_rhs, given):
    result = model.prove(lhs, wrong_rhs, given)
    assert (result.verdict, bool(result)) == ("refuted", False)
    example = result.counterexample

    def evaluate_at_example(expr):
        return evaluate_numerically(sympy.S(expr), dict(example))

    for side, reported in (lhs, example.left), (wrong_rhs, example.right):
        assert_allclose(evaluate_at_example(side), np.array(reported, dtype=float), 1e-5, 1e-9)
    assert not np.allclose(evaluate_at_example(lhs), evaluate_at_example(wrong_rhs))
    for left, right in given.items():
        assert_allclose(evaluate_at_example(left) - evaluate_at_example(right), 0, atol=1e-9)
    for symbol in example:
        matrix = evaluate_at_example(symbol)
        assert max(matrix.shape) <= 3
        assert given or (np.all(matrix == matrix.round()) and abs(matrix).max() <= 12)
        assert not symbol.is_positive or matrix.item() > 0
        if isinstance(symbol, Semidefinite):
            assert np.array_equal(matrix, matrix.T)
            assert np.linalg.eigvalsh(matrix)[0] > -1e-9
        if isinstance(symbol, Wide | Tall | Definite):
            assert np.linalg.matrix_rank(matrix) == matrix.shape[isinstance(symbol, Tall)]


def test_a_random_inverse_stays_outside_an_expectation():
    inverse = (I_n + m.eps * m.eps.T).I
    assert m.simplify(m.E(m.eps * m.eps.T) * inverse) == D * inverse


def test_a_counterexample_can_be_substituted_into_the_claim():
    example = m.prove(P, I).counterexample
    assert P.subs(example).doit() == example.left != example.right


def test_a_claim_that_fails_only_at_zero_is_refuted():
    assert m.prove(A, 0, given={c * A: 0}).counterexample[c] == 0
    assert m.prove(A, 0, given={rho * A: 0})


def test_a_claim_that_fails_only_for_a_square_design_is_not_proved():
    assert not m.prove(A, 0, given={(p - n) * A: 0})


def test_a_true_claim_with_no_proof_is_undecided():
    """It holds because a sum of squares is zero only if each is, and no rule knows that."""
    result = m.prove(X * A, 0, given={A.T * X.T * X * A: 0})
    assert (result.verdict, bool(result), result.counterexample) == ("undecided", False, None)
    assert repr(result).startswith("Undecided")


def test_unsatisfiable_assumptions_give_undecided():
    result = m.prove(2 * Trace(W), -2, given={Trace(W): -1})
    assert result.verdict == "undecided"
    assert "contradictory" in repr(result)


CANCELLING_EXPRESSIONS = [
    lambda M: M.I * M,
    lambda M: M * M.inv(),
    lambda M: M.inverse() @ M,
    lambda M: M**-1 * M,
    lambda M: M**-2 * M**3,
    lambda M: M / M,
    lambda M: M.I.I,
    lambda M: M.I**0,
    lambda M: M.I - M.I,
    lambda M: 0 * M.I,
    lambda M: (2 * M).I.T * M.T,
    lambda M: sympy.Inverse(M) * sympy.MatPow(M, 2),
    lambda M: sympy.MatPow(M, -1) * sympy.MatPow(M, 2),
    lambda M: sympy.MatMul(M.I, M).doit(),
    lambda M: sympy.Mul(M.I, M),
    lambda M: sympy.trace(M.I * M),
    lambda M: sympy.simplify(M.I * M),
    lambda M: sympy.expand(M.I * M),
    lambda M: (M.I * MatrixSymbol("Z", *M.shape)).subs(MatrixSymbol("Z", *M.shape), M),
]


@pytest.mark.parametrize("matrix", [X.T * X, Sigma, A, equal.D, MatrixSymbol("S", k, k)], ids=str)
def test_a_possibly_singular_inverse_is_rejected_in_every_syntax(matrix):
    for build_expression in CANCELLING_EXPRESSIONS:
        with pytest.raises(ValueError, match="may be singular"):
            m.prove(build_expression(matrix), build_expression(matrix))


INVALID_CALLS = {
    "rank is at most n.*tall=True": lambda: m.prove((X.T * X).I * X.T * X, I),
    "no inverse when p > n": lambda: m.prove(Trace((X.T * X).I * X.T * X), p),
    r"invert X\^T G\^-1 X": lambda: m.simplify(P.I),
    "rank is at most p": lambda: tall.prove(tall.G.I * tall.G, I_n),
    "Sigma is positive semidefinite.*positive_definite": lambda: m.simplify((X * Sigma * X.T).I),
    "c is not known to be positive": lambda: m.simplify((G + c * I_n).I),
    "rank 1 at most": lambda: m.simplify((u * u.T).I),
    "not positive definite by construction": lambda: m.simplify((W - V).I),
    r"given=\{A \* A.I: sympy.Identity\(m.p\)\}": lambda: m.simplify((W + u * v.T).I),
    "only a square matrix": lambda: m.prove(X.I * X, I),
    r"divide by u\^T u": lambda: m.prove(m.scalar(u.T * u) / m.scalar(u.T * u), 1),
    r"divide by 1 - u\^T": lambda: m.simplify(u / (1 - s)),
    r"divide by tr\(Sigma\)": lambda: m.prove(Trace(Sigma) / Trace(Sigma), 1),
    "divide by E": lambda: m.prove((mean := m.E(m.eps.T * m.eps)) / mean, 1),
    r"pass given=\{-?\w+ [-+] \w+: c\}": lambda: m.simplify(A / (p - n)),
    "sets the size k": lambda: m.prove(Identity(k), I_n, given={k: n}),
    "it is zero": lambda: m.simplify((P * P - P).I),
    "invert A:": lambda: m.prove(K, K, given={K: A.I}),
    "b has no size from the model": lambda: m.prove(
        ((Z := MatrixSymbol("Z", 2, 5)).T * Z).I * Z.T * Z * (b := MatrixSymbol("b", 5, 1)), b
    ),
    r"invert Z\^T Z": lambda: m.simplify(((Z := m.matrix("Z", 2, 5)).T * Z).I * Z.T * Z),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_the_error_explains_why_the_inverse_may_not_exist(message):
    with pytest.raises(ValueError, match=message):
        INVALID_CALLS[message]()


PLAIN_Z, PLAIN_y = MatrixSymbol("Z", 2, 5), MatrixSymbol("y", 5, 1)
CANCELLED = (PLAIN_Z.T * PLAIN_Z).I * PLAIN_Z.T * PLAIN_Z  # sympy returns Identity(5)
A_5, b_5 = m.matrix("A", 5, 5), m.matrix("b", 5, 1)
CANCELLED_CLAIMS = {
    "alone": (CANCELLED, Identity(5)),
    "in a product": (CANCELLED * b_5, b_5),
    "in a sum": (CANCELLED + A_5, A_5 + A_5**0),
    "scaled in a sum": (rho * CANCELLED + A_5, A_5 + rho * A_5**0),
    "in a trace": (Trace(CANCELLED) * Sigma, 5 * Sigma),
    "to a zero vector": (CANCELLED * PLAIN_y - PLAIN_y, 0),
    "to a zero matrix in a sum": (CANCELLED - Identity(5) + A_5, A_5),
    "in an assumption": (A_5 * b_5, -b_5, {CANCELLED + A_5: 0}),
}


@pytest.mark.parametrize("claim", CANCELLED_CLAIMS.values(), ids=CANCELLED_CLAIMS)
def test_an_inverse_that_sympy_cancelled_to_a_constant_matrix_is_rejected(claim):
    with pytest.raises(ValueError, match=r"the 5×[15] (identity|zero) matrix has no size"):
        m.prove(*claim)


def test_identity_and_zero_matrices_of_a_numeric_size_can_still_be_expressed():
    S = m.positive_semidefinite("S", 5)
    assert m.prove((S + rho * S**0).I * S, S * (S + rho * S**0).I)
    assert m.prove(A_5 - A_5, 0 * A_5)
    assert m.prove(A_5.I * A_5 * b_5, b_5, given=assume_invertible(A_5))
    noise = m.random_vector("z", sympy.ZeroMatrix(5, 1), Identity(5))
    assert m.prove(m.E(noise.T * A_5 * noise), Trace(A_5))
