"""The book's identities, false variants of them, and input validation."""

import doctest
import pickle

import numpy as np
import pytest
import sympy
from sympy import Identity, MatrixSymbol, Rational, Trace, Transpose, ZeroMatrix

from ridgeless.symbolic import Model, entrywise, exact, model

m, equal = Model(), Model(equal_variances=True)
X, G, B, Sigma, D, beta, eps, x0, sigma = (
    getattr(m, name) for name in ["X", "G", "B", "Sigma", "D", "beta", "eps", "x0", "sigma"]
)
I, I_n = Identity(m.p), Identity(m.n)
B_min = X.T * G.I
P, P_expanded = B_min * X, X.T * (X * X.T).I * X
A, K = MatrixSymbol("A", m.p, m.p), MatrixSymbol("K", m.p, m.p)
mu, C = MatrixSymbol("mu", m.p, 1), m.symmetric("C", m.p)
Z = m.random_vector("Z", mu, C)
c, tau = sympy.symbols("c tau")
eps0 = m.random_vector("varepsilon_0", ZeroMatrix(1, 1), tau**2 * Identity(1))


def build_risk(model, B):
    return model.E((x0.T * (B * (X * beta + model.eps) - beta)) ** 2)


a = (B * X - I) * beta
bias, variance = m.scalar(a.T * Sigma * a), Trace(Sigma * B * D * B.T)
min_norm_bias = m.scalar(beta.T * (I - P) * Sigma * (I - P) * beta)
min_norm_variance = sigma**2 * Trace(Sigma * X.T * G**-2 * X)

# Each row is lhs, an equal rhs, and a similar but unequal rhs.
CLAIMS = {
    "idempotent": (P * P, P, I),
    "idempotent without G": (P_expanded * P_expanded, P_expanded, I),
    "symmetric": (Transpose(P), P, X.T * X),
    "interpolates": (X * B_min, I_n, X * B),
    "null space": (X * (I - P), 0, X),
    "trace of P": (Trace(P_expanded), m.n, m.p),
    "trace of I - P": (sympy.trace(I - P), m.p - m.n, m.n - m.p),
    "cyclic": (Trace(B.T * Sigma * B * D), variance, Trace(Sigma * B * B.T)),
    "rotation only": (Trace(A * K * Sigma), Trace(Sigma * A * K), Trace(K * A * Sigma)),
    "transposed trace": (Trace(A * K), Trace(A.T * K.T), Trace(A * K.T)),
    "product of symmetric": ((Sigma * P).T, P * Sigma, Sigma * P),
    "form as trace": (mu.T * A * beta, Trace(A * beta * mu.T), Trace(A * mu * beta.T)),
    "quadratic form": (
        m.E(Z.T * Sigma * Z),
        m.scalar(mu.T * Sigma * mu) + Trace(Sigma * C),
        Trace(Sigma * C),
    ),
    "covariance": (m.E((Z - m.E(Z)) * (Z - m.E(Z)).T), C, m.E(Z * Z.T)),
    "product of means": (m.E(Z) * m.E(Z).T, mu * mu.T, m.E(Z * Z.T)),
    "test point alone": (
        m.E((x0.T * B * eps) ** 2, over=x0),
        eps.T * B.T * Sigma * B * eps,
        variance,
    ),
    "linear risk": (build_risk(m, B), bias + variance, bias - variance),
    "equal variances": (
        build_risk(equal, B),
        bias + sigma**2 * Trace(Sigma * B * B.T),
        bias + sigma * Trace(Sigma * B * B.T),
    ),
    "minimum norm": (
        build_risk(m, B_min),
        min_norm_bias + Trace(Sigma * X.T * G.I * D * G.I * X),
        min_norm_bias + Trace(Sigma * X.T * G**-2 * D * X),
    ),
    "chapter 1": (
        build_risk(equal, B_min),
        min_norm_bias + min_norm_variance,
        m.scalar(beta.T * (I - P) * Sigma * beta) + min_norm_variance,
    ),
    "chapter 1 from chapter 2": (
        (bias + variance).subs({B: B_min, D: equal.D}),
        min_norm_bias + min_norm_variance,
        min_norm_bias + sigma**2 * Trace(Sigma * X.T * G.I * X),
    ),
    "subs replaces the noise covariance": (
        build_risk(m, B).subs(D, equal.D),
        build_risk(equal, B),
        bias + variance,
    ),
    "isotropic": (min_norm_variance.subs(Sigma, I), sigma**2 * Trace(G.I), sigma**2 / m.n),
    "response risk": (
        m.E((x0.T * B * eps - eps0) ** 2),
        variance + tau**2,
        variance - tau**2,
    ),
    "scaled inverse": ((m.n * X * X.T).I, G.I / m.n, m.n * G.I),
    "tiny difference": (P * P, P, (1 + Rational(1, 10**30)) * P),
    "coefficients": ((c + 1) ** 2 * A, c**2 * A + (2 * c + 1) * A, (c**2 + 1) * A),
}


@pytest.mark.slow
@pytest.mark.parametrize(("lhs", "rhs", "wrong_rhs"), CLAIMS.values(), ids=CLAIMS)
def test_identity_is_proved_and_its_false_variant_is_refuted(lhs, rhs, wrong_rhs):
    assert m.prove(lhs, rhs)
    assert m.prove(rhs, lhs)
    assert m.prove(m.simplify(lhs), rhs)
    failed = m.prove(lhs, wrong_rhs)
    assert not failed
    assert failed.verdict == "refuted"


def test_sides_of_different_shapes_are_not_equal():
    assert "the right side is n by n" in repr(m.prove(I, I_n))
    assert not m.prove(X * (I - P), ZeroMatrix(m.p, m.n))


def test_a_symbol_does_not_inherit_assumptions_by_name():
    plain_D, plain_G = MatrixSymbol("D", m.n, m.n), MatrixSymbol("G", m.n, m.n)
    assert not m.prove(plain_D.T, plain_D)
    with pytest.raises(ValueError, match="may be singular"):
        m.prove(plain_G.I, I_n)


def test_given_equations_are_used_and_shown():
    interpolates = {X * B: I_n}
    assert not m.prove((B * X) ** 2, B * X)
    assert "given X B = I_n" in repr(m.prove((B * X) ** 2, B * X, given=interpolates))
    assert m.prove(Trace(X.T * B.T), m.n, given=interpolates)
    assert not m.prove(B * X, I, given=interpolates)
    assert not m.prove((B * X).T, B * X, given=interpolates)
    assert m.prove((B_min * eps).T * mu, 0, given={X * mu: 0})
    assert m.prove(mu.T * Sigma**2 * mu, c**2, given={Sigma * mu: c * mu, mu.T * mu: 1})


INVALID_CALLS = {
    "cannot divide by sigma": lambda: m.prove(I_n / sigma**2, I_n),
    "cannot divide by c": lambda: m.prove(A / c, A),
    "cannot divide by tr": lambda: m.prove(A / Trace(A), A),
    "cannot divide by beta": lambda: m.simplify((beta.T * beta).I),
    "lhs contains the float": lambda: m.prove(P + 1 / 3 * P, P),
    "rhs contains NaN or infinity": lambda: m.prove(Trace(A), sympy.oo),
    "noncommutative": lambda: m.simplify(sympy.Symbol("Q", commutative=False)),
    "both called sigma": lambda: m.prove(equal.D, sympy.Symbol("sigma") ** 2 * I_n),
    "both called varepsilon": lambda: m.prove(eps, equal.eps),
    "both called G": lambda: m.prove(X * X.T, MatrixSymbol("G", m.n, m.n)),
    "are incompatible: n×p, n×p": lambda: m.prove(sympy.MatMul(X, X), X),
    "are incompatible: p×n, n×p": lambda: m.simplify(sympy.MatAdd(B, X)),
    "are incompatible: n×p$": lambda: m.simplify(Trace(X)),
    "degree 4": lambda: m.simplify(m.E((eps.T * eps) ** 2)),
    "unsupported expression": lambda: m.simplify(sympy.Determinant(A)),
    "use prove_entrywise": lambda: m.prove(sympy.eye(2), sympy.eye(2)),
    "lhs must be a sympy expression": lambda: m.prove("P*P", P),
    "rhs must be a sympy expression": lambda: m.prove(P, np.eye(2)),
    "must be real": lambda: m.prove(sympy.I * A, A),
    "needs more than a mean": lambda: m.simplify(m.E((I + x0 * x0.T).I)),
    "use one model": lambda: m.prove(Model(tall=True).X, X),
    "contradicts the other assumptions": lambda: m.prove(
        A, K, given={X * B: I_n, B.T * X.T: 2 * I_n}
    ),
    "differ in shape": lambda: m.prove(A, K, given={X * B: I}),
    "given must be a dict": lambda: m.prove(A, K, given=[X * B]),
    "cov must be symmetric": lambda: m.random_vector("W", mu, A),
    "cov must be a p×p": lambda: m.random_vector("W", mu, D),
    "mean must be a column": lambda: m.random_vector("W", A, C),
    "mean must not involve": lambda: m.random_vector("W", x0, C),
    "over must be a random vector": lambda: m.E(beta, over=beta),
    "must be 1×1": lambda: m.scalar(beta),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises_an_error_that_names_the_cause(message):
    with pytest.raises(ValueError, match=message):
        INVALID_CALLS[message]()


def test_a_simplified_expression_equals_the_unevaluated_one():
    assert m.simplify(P * P) == P
    assert m.simplify((I - P) ** 2) == -P + I
    assert m.simplify(Trace(I - P)) == m.p - m.n
    ridge = (X.T * X + I).I * X.T
    assert m.simplify(ridge - X.T * (G + I_n).I) == ZeroMatrix(m.p, m.n)


def test_expressions_round_trip_through_pickle_and_print_in_input_order():
    expr = (I - P) * (A + K).T
    assert pickle.loads(pickle.dumps(expr)) == expr
    assert sympy.latex(expr) == r"(I_{p} - X^{\top} G^{-1} X) (A + K)^{\top}"


def test_sympy_is_unchanged_for_matrices_that_are_not_the_models():
    n = sympy.Symbol("n", positive=True, integer=True)
    plain = MatrixSymbol("A", n, n)
    assert type(plain) is MatrixSymbol
    assert (plain.I * plain, plain + plain) == (Identity(n), 2 * plain)


@pytest.mark.parametrize("module", [model, entrywise, exact])
def test_doctests_pass(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)
