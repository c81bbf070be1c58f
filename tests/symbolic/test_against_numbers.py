"""Property-based tests: every expression and step that the prover derives holds numerically."""

import itertools

import numpy as np
import pytest
import sympy
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sympy import Identity, Trace

from ridgeless.symbolic import Model
from ridgeless.symbolic.algebra.assumptions import build_algebra
from ridgeless.symbolic.algebra.completion import iter_lemmas
from ridgeless.symbolic.algebra.search import find_proof
from ridgeless.symbolic.algebra.words import to_summands
from ridgeless.symbolic.examples import ExampleSampler
from symbolic_numbers import evaluate_numerically

m = Model()
n, p, one = m.n, m.p, sympy.S.One
A, mu, C = sympy.MatrixSymbol("A", p, p), sympy.MatrixSymbol("mu", p, 1), m.symmetric("C", p)
W, N = m.positive_definite("W", p), m.positive_definite("N", n)
Z, c = m.random_vector("Z", mu, C), sympy.Symbol("c")
rho, tau = sympy.symbols("rho tau", positive=True)

rng = np.random.default_rng(0)
X = rng.standard_normal((2, 3))
VALUES = {n: 2, p: 3, c: 0.7, rho: 1.3, tau: 0.4, m.sigma: 0.6, m.X: X, m.G: X @ X.T}
VALUES |= {s: np.cov(rng.standard_normal((k, 9))) for s, k in [(m.Sigma, 3), (C, 3), (m.D, 2)]}
VALUES |= {s: np.cov(rng.standard_normal((k, 9))) for s, k in [(W, 3), (N, 2)]}
VALUES |= {s: rng.standard_normal((3, k)) for s, k in [(A, 3), (mu, 1), (m.beta, 1), (m.B, 2)]}
VALUES |= {z: rng.standard_normal((k, 1)) for z, k in [(m.eps, 2), (m.x0, 3), (Z, 3)]}
VALUES[m.B] += np.linalg.pinv(X) @ (np.eye(2) - X @ VALUES[m.B])  # now X B = I
INTERPOLATES = {m.X * m.B: Identity(n)}

DETERMINISTIC_LEAVES = [m.X, m.B, m.G, m.G.I, (m.X * m.X.T).I, m.Sigma, m.D, A, m.beta, W, W.I, N]
sizes = st.sampled_from([n, p, one])


def make_settings(max_examples):
    return settings(
        max_examples=max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def draw_expression(draw, rows, cols, depth, leaves=DETERMINISTIC_LEAVES, operations="***+Ttci"):
    """``operations`` weights the operations. An "i" is an inverse that is certain to exist."""

    def draw_operand(r, k):
        return draw(draw_expression(r, k, depth - 1, leaves, operations))

    matching_leaves = [x for leaf in leaves for x in (leaf, leaf.T) if x.shape == (rows, cols)]
    matching_leaves += [Identity(rows)] * (rows == cols != 1)
    if depth <= 0:
        return (
            draw(st.sampled_from(matching_leaves))
            if matching_leaves
            else draw_operand(rows, p) * draw_operand(p, cols)
        )
    inner = draw(sizes)
    match draw(st.sampled_from(operations)):
        case "+":
            return draw_operand(rows, cols) + draw(st.sampled_from([1, -1])) * draw_operand(
                rows, cols
            )
        case "T":
            return sympy.Transpose(draw_operand(cols, rows))
        case "t":
            return Trace(draw_operand(inner, inner)) * draw_operand(rows, cols)
        case "c":
            return draw(st.sampled_from([c - 2, rho, m.sigma])) * draw_operand(rows, cols)
        case "i":
            return draw(draw_definite_matrix(rows)).I * draw_operand(rows, cols)
    return draw_operand(rows, inner) * draw_operand(inner, cols)


@st.composite
def draw_definite_matrix(draw, size):
    """A positive definite matrix plus V Vᵀ."""
    V = draw(draw_expression(size, draw(sizes), 0, [m.X, m.B, m.Sigma, m.beta, A]))
    shifts = [Identity(size), rho * Identity(size), *{n: [m.G, N], p: [W, W.I]}.get(size, [])]
    return draw(st.sampled_from(shifts)) + V * V.T


def assert_close(left, right, message):
    assert_allclose(left + 0 * right, right + 0 * left, rtol=1e-6, atol=1e-7, err_msg=message)


def assert_steps_hold(proof):
    """Assert that the two sides of each equation in ``proof`` are numerically equal."""
    assert proof, repr(proof)
    values, previous_value = dict(VALUES), None
    for prefix, terms, _ in proof.lines:
        formulas = [draw_operand for draw_operand in prefix if not isinstance(draw_operand, str)]
        if prefix[:1] == ("write ",):
            values[formulas[0]] = evaluate_numerically(formulas[1], values)
        total = sum(evaluate_numerically(term, values) for term in terms or ())
        if " = " in prefix and "continuity" not in prefix[0]:
            sides = [evaluate_numerically(draw_operand, values) for draw_operand in formulas] or [
                previous_value
            ]
            assert_close(sides[0], sides[-1] if terms is None else total, repr(proof))
        previous_value = total


@pytest.mark.slow
@pytest.mark.parametrize("assumptions", [None, INTERPOLATES])
@make_settings(60)
@given(st.data())
def test_every_step_preserves_the_value(assumptions, data):
    expr = data.draw(draw_expression(data.draw(sizes), data.draw(sizes), 2))
    assert_steps_hold(m.prove(expr, m.simplify(expr, assumptions), assumptions))


@pytest.mark.slow
@make_settings(50)
@given(st.data())
def test_every_step_preserves_the_value_of_an_expectation(data):
    y, z = data.draw(st.lists(st.sampled_from([m.eps, m.x0, Z]), min_size=2, max_size=2))
    parts = [
        data.draw(draw_expression(data.draw(sizes), x.rows, 1, operations="*+Ti")) * x
        for x in (y, z)
    ]
    between = data.draw(draw_expression(parts[0].rows, parts[1].rows, 0))
    inside = data.draw(st.sampled_from([parts[0] * parts[1].T, parts[0].T * between * parts[1]]))
    expr = m.E(inside, over=data.draw(st.sampled_from([None, y])))
    assert_steps_hold(m.prove(expr, m.simplify(expr)))


@st.composite
def draw_identity(draw):
    """A textbook identity for matrices drawn at random, inside a random product or trace."""
    size, inner = draw(st.sampled_from([n, p])), draw(sizes)
    U = draw(draw_expression(size, inner, 0, [m.X, m.B, m.Sigma, m.beta, A]))
    S, T = (draw(st.sampled_from([N, m.G, N.I] if size == n else [W, W.I])) for _ in range(2))
    I, J, K = Identity(size), Identity(inner), U * U.T
    lhs, rhs = draw(
        st.sampled_from(
            [
                ((K + rho * I).I * U, U * (U.T * U + rho * J).I),
                ((S + K).I, S.I - S.I * U * (J + U.T * S.I * U).I * U.T * S.I),
                ((S + K).I * U, S.I * U * (J + U.T * S.I * U).I),
                (
                    (K + rho * I).I - (K + tau * I).I,
                    (tau - rho) * (K + rho * I).I * (K + tau * I).I,
                ),
                ((S + K).I - T.I, T.I * (T - S - K) * (S + K).I),
                ((I + S * K).I * S, (S.I + K).I),
            ]
        )
    )
    outer = draw(sizes)
    before, after = (
        draw(draw_expression(*shape, 0)) for shape in [(outer, size), (lhs.cols, outer)]
    )
    multiply = draw(st.sampled_from([lambda x: x, lambda x: before * x * after]))
    context = draw(st.sampled_from([multiply, lambda x: Trace(before * x * after)]))
    return context(lhs), context(rhs)


@pytest.mark.slow
@make_settings(120)
@given(draw_identity())
def test_standard_identities_are_proved_for_random_operands(claim):
    assert_steps_hold(m.prove(*claim))


@make_settings(25)
@given(draw_identity(), st.sampled_from([rho, -1, 2]))
def test_rewrite_rules_do_not_prove_a_perturbed_identity(claim, factor):
    """This skips the numerical check, which would otherwise mask an unsound rule."""
    lhs, rhs = claim[0], factor * claim[1]
    assume(not np.allclose(evaluate_numerically(lhs, VALUES), 0))
    assert find_proof(build_algebra([lhs, rhs], [], n), lhs, rhs, {n, p}) is None


@make_settings(20)
@given(st.lists(sizes.flatmap(draw_definite_matrix), min_size=2, max_size=3))
def test_every_lemma_is_true(matrices):
    algebra = build_algebra(matrices, list(INTERPOLATES.items()), n)
    for matrix in matrices:
        algebra.expand(matrix.I)
    for lemma in iter_lemmas(algebra.rules, lambda divisor: True):
        first, *others = (
            evaluate_numerically(term, VALUES) for term in to_summands(lemma.polynomial)
        )
        assert_close(-first, sum(others), str(to_summands(lemma.polynomial)))


def list_degenerate_values():
    """Return valid values at which as many matrices as possible are singular."""
    zeros = {s: 0 * np.array(VALUES[s]) for s in (m.Sigma, m.D, m.B, m.beta, A, m.sigma, c)}
    units = {W: np.eye(3), N: np.eye(2), m.X: np.eye(2, 3), m.G: np.eye(2), rho: 1, tau: 1}
    signs = [{A: s * np.eye(3), c: 2 + s, m.B: s * np.eye(3, 2), m.sigma: 1} for s in (1, -1)]
    ones = {m.Sigma: np.eye(3), m.D: np.eye(2), m.beta: np.eye(3, 1)}
    changes = [{}, zeros, zeros | units, {c: 2}, *(units | ones | s for s in signs)]
    return [VALUES | change for change in changes]


@pytest.mark.slow
@make_settings(250)
@given(st.data())
def test_an_inverse_that_is_accepted_exists(data):
    size, inner = data.draw(sizes), data.draw(sizes)
    V, M = (data.draw(draw_expression(rows, inner, 1, operations="*+Tc")) for rows in (size, inner))
    extra = data.draw(draw_expression(size, size, data.draw(st.integers(0, 1))))
    matrix = data.draw(
        st.sampled_from(
            [
                V * V.T,
                V * M * V.T,
                V * M * V.T + extra,
                extra,
                Identity(size) - V * data.draw(draw_definite_matrix(inner)).I * V.T,
            ]
        )
    )
    try:
        build_algebra([matrix], [], n).expand(matrix.I)
    except ValueError as error:
        assume("cannot" not in str(error))
        raise
    for values in list_degenerate_values():
        assert np.linalg.svd(evaluate_numerically(matrix, values), compute_uv=False).min() > 1e-9


def test_a_proof_that_fails_the_numerical_check_is_not_reported(monkeypatch):
    monkeypatch.setattr(ExampleSampler, "check_claim", lambda *_, **__: False)
    assert not m.prove(m.X * m.X.T, m.G)


def test_traces_are_proved_equal_exactly_when_their_values_agree():
    """All products of three factors, so each has near misses among the others."""
    factors = [A, A.T, m.Sigma, m.X.T * m.G.I * m.X, m.beta * mu.T]
    traces = [Trace(sympy.MatMul(*word)) for word in itertools.product(factors, repeat=3)]
    by_form, by_value = {}, {}
    for trace in traces:
        by_form.setdefault(m.simplify(trace), []).append(trace)
        by_value.setdefault(round(evaluate_numerically(trace, VALUES).item(), 7), []).append(trace)
    assert list(by_form.values()) == list(by_value.values())
