"""Scalar formulas are compared throughout their domain."""

import itertools
import json
import random

import numpy as np
import pytest
import sympy as sp
from sympy import Abs, Max, Min, Piecewise, Rational, exp, log, sqrt

from problems.feedback import CORRECT, get_feedback
from ridgeless.problems import Formula, Mistake, problem_set
from ridgeless.problems.answers import Undecided
from ridgeless.problems.record import decode_value, encode_value

n, p, d = sp.symbols("n p d", positive=True, integer=True)
q, s, t = sp.symbols("q s t", positive=True)
x, y = sp.symbols("x y")
r = sp.Symbol("r", real=True)
k = sp.Symbol("k", nonnegative=True, integer=True)
HALF = Rational(1, 2)
ZERO = sp.sin(t) ** 2 + sp.cos(t) ** 2 - 1
GAUSSIAN_VARIANCE = Piecewise(
    (n / (p - n - 1), p > n + 1), (p / (n - p - 1), n > p + 1), (sp.oo, True)
)


def judge_formula(key, value, where=None):
    """Return True, False or None (undecided), for a value that has been through a record."""
    value = decode_value(json.loads(json.dumps(encode_value(value))))
    try:
        Formula(key, {}, where=where).check(value)
    except Mistake as mistake:
        return None if isinstance(mistake, Undecided) else False
    return True


@pytest.mark.parametrize(
    ("key", "value", "where"),
    [
        (Min(n, p), n, None),
        (Min(n, p), p, None),
        (n, Min(n, p), None),
        (Min(n, p, d), Min(n, p), None),
        (Max(0, 1 - n / p), 1 - n / p, None),
        (Abs(x), x, None),
        (Abs(r), r, None),
        (r, sqrt((r + 1) ** 2) - 1, None),
        (Abs(x * y), Abs(x) * y, None),
        (Abs(x), sp.Symbol("x", positive=True), None),
        (Min(t, 10**11), t, None),
        (r, Max(r, -(10**11)), None),
        (t, Max(t, Rational(1, 10**11)), None),
        (Abs((t - 1000) * (t - 1001)), (t - 1000) * (t - 1001), None),
        (Piecewise((1, Abs(t - 37) < 0.01), (t, True)), t, None),
        (
            Piecewise((1, t < HALF), (t, True)),
            Piecewise((1, t < Rational(501, 1000)), (t, True)),
            None,
        ),
        (Piecewise((0, sp.Eq(p, 7 * n + 100)), (n, True)), n, None),
        (Piecewise((n, p > n + 50), (0, True)), Piecewise((n, p >= n + 50), (0, True)), None),
        (GAUSSIAN_VARIANCE, Min(n, p) / (Abs(p - n) - 1), None),
        (r, Piecewise((r, r > 0)), None),
        (1 / r, 1 / Max(0, r), None),
        (k, Max(k, 1), None),
        (sp.floor(n / 2), sp.ceiling(0.5 * n), None),
        (n / (p - n - 1), n / (p - n), p > n + 1),
        (Min(n, p), n, p > n - 2),
        (t, t + exp(-t) / 10**9, None),
        (t / (1 + t), t / (1 + t) + Rational(1, 10**15), None),
        (sqrt(q * (1 - q)), sqrt(q * (q - 1)), None),
        (2 * t / 15, 0.134 * t, None),
        (2 * t / 15, 0.13 * t, None),
        (t, 1.004 * t, None),
        (t, sp.oo, None),
        (t, 1e9 * ZERO + 1, None),
        (t, 10**100 * ZERO, None),
        (Max(0, t - 1000), 1e30 * ZERO, None),
    ],
    ids=str,
)
def test_a_formula_that_differs_anywhere_in_the_domain_is_wrong(key, value, where):
    assert judge_formula(key, value, where) is False


@pytest.mark.parametrize(
    ("key", "value", "where"),
    [
        (Min(n, p), (n + p - Abs(n - p)) / 2, None),
        (Min(n, p), Piecewise((n, n <= p), (p, True)), None),
        (Min(n, p), n, p > n + 1),
        (Max(2 / (p + s), s - 1), Max(2 / (p + s), s - 1).rewrite(Piecewise), None),
        (Min(t, sqrt(Abs(r))), Min(t, sqrt(Abs(r))).rewrite(Piecewise), None),
        (Min(n, p), n, p > n - 1),
        (Max(0, 1 - n / p), (p - Min(n, p)) / p, None),
        (Abs(x), sqrt(x**2), None),
        (Abs(x), -x, x < 0),
        (Abs(x), x, sp.Q.positive(x)),
        (Abs(x), x, ~((x < 0) | (x > 5))),
        (sp.sign(r), r / Abs(r), None),
        (sqrt(q * (1 - q)), sqrt(q) * sqrt(1 - q), None),
        (sqrt(x) * sqrt(y), sqrt(x * y), None),
        (n / sqrt(p - n - 1), sqrt(n**2 / (p - n - 1)), None),
        (log(x) + log(y), log(x * y), None),
        (GAUSSIAN_VARIANCE, Min(n, p) / Max(0, Abs(p - n) - 1), Abs(p - n) > 1),
        (
            GAUSSIAN_VARIANCE,
            Piecewise((sp.oo, Abs(p - n) < 2), (Min(n, p) / (Abs(p - n) - 1), True)),
            None,
        ),
        (n + p, (p**2 - n**2) / (p - n), None),
        (n / (p - n), 1, sp.Eq(p, 2 * n)),
        (s**2 + t**2, 1, sp.Eq(t, sqrt(1 - s**2))),
        (Max(s, t), s, (s > 1000) & (s < 1001) & (t > 5) & (t < 5.1)),
        ((-1) ** n, 1, sp.Eq(sp.Mod(n, 2), 0)),
        (sp.floor(n / 3) + sp.ceiling(2 * n / 3), n, None),
        (sp.binomial(n + 1, 2), n * (n + 1) / 2, None),
        (sp.gamma(t + 1) / sp.gamma(t), t, None),
        ((1 + 1 / p) ** (n * p), exp(n * p * log(1 + 1 / p)), None),
        (2 / (exp(2 * t) + 1), 1 - sp.tanh(t), None),
        ((exp(2 * t) + 1) / 2, 1 / (1 - sp.tanh(t)), None),
        (sp.loggamma(n), log(sp.factorial(n - 1)), None),
        (sp.erfc(t), 1 - sp.erf(t), None),
        (r * sp.Heaviside(r), Max(r, 0), None),
        (exp(sp.I * r), sp.cos(r) + sp.I * sp.sin(r), None),
        (0, ZERO, None),
        (t, t + s * ZERO, None),
        (0.3 * t, Rational(3, 10) * t, None),
        (2 * t / 15, 0.133 * t, None),
        (t**-2, 1.0 / t**2 + 2e-17 * t, None),
        (t / (3 * 10**20), 3.33e-21 * t, None),
        (t * sqrt(3), 1.73 * t, None),
        (sp.pi * sqrt(t), 3.14 * t**0.5, None),
        ((1 - 2 * q) ** 2 / 3, 0.333 - 1.33 * q + 1.33 * q**2, None),
        (Max(0, t - Rational(1, 3)), Max(0, t - 0.3333), None),
        (exp(-(t**2) / 3), exp(-0.3333 * t**2), None),
    ],
    ids=str,
)
def test_a_formula_that_agrees_on_the_domain_is_right(key, value, where):
    assert judge_formula(key, value, where) is True
    assert judge_formula(key, key, where) is True
    assert Formula(key, {"one more": key + 1}, where=where).is_well_posed()


def test_every_order_of_the_symbols_is_tried():
    symbols = sp.symbols("a b c e", positive=True)
    for order in itertools.permutations(symbols):
        is_sorted = sp.And(*(low < high for low, high in itertools.pairwise(order)))
        assert judge_formula(1, Piecewise((0, is_sorted), (1, True))) is False


@pytest.mark.slow
def test_random_piecewise_formulas_are_judged_as_on_a_full_grid():
    generator = random.Random(0)
    grid = np.meshgrid(np.arange(1, 200), np.arange(1, 200))

    def draw_linear():
        return sum(generator.randint(-2, 2) * term for term in (n, p, 7))

    verdicts = []
    while len(verdicts) < 30:
        first, second, third = (draw_linear() for _ in range(3))
        inner, outer = generator.choices([Min, Max], k=2)
        key, value = outer(inner(first, second), third), outer(first, third)
        where = draw_linear() >= 0
        inside, differs = (
            np.broadcast_to(sp.lambdify([n, p], expr)(*grid), grid[0].shape)
            for expr in (where, sp.Ne(key, value, evaluate=False))
        )
        if inside.any() and key != value:
            verdicts.append(not (inside & differs).any())
            assert judge_formula(key, value, where) is verdicts[-1], (key, value, where)
    assert 5 < sum(verdicts) < 25


def test_a_difference_only_at_negative_values_of_a_plain_symbol_is_undecided():
    assert judge_formula(x / sqrt(y), sqrt(x**2 / y)) is None
    assert judge_formula(r / sqrt(t), sqrt(r**2 / t)) is False


def test_a_formula_that_cannot_be_evaluated_is_undecided():
    assert judge_formula(t, 1 / ZERO) is None


def test_slips_are_compared_on_the_domain():
    assert Formula(Min(n, p), {"wide only": n}).is_well_posed()
    assert not Formula(Min(n, p), {"wide only": n}, where=p > n).is_well_posed()
    answer = Formula(n / (p - n - 1), {"A slip.": Min(n, p) / 7}, where=p > n + 1)
    assert get_feedback(answer, n / 7) == get_feedback(answer, 0.143 * n) == "A slip."


def test_a_rounded_formula_does_not_pass_if_it_is_a_slip():
    assert "more figures" in get_feedback(Formula(2 * t / 15, {"A slip.": 0.133 * t}), 0.133 * t)


@pytest.mark.parametrize("key", [sp.Function("f")(x), sp.LambertW(t), exp(exp(exp(exp(t))))])
def test_any_key_passes_against_itself(key):
    assert get_feedback(Formula(key, {}), key) == CORRECT
    assert get_feedback(Formula(t, {}), key) != CORRECT


@pytest.mark.parametrize(
    ("key", "where"), [(t, (t > 2) & (t**2 < 3)), (sqrt(-1 - x**2), None), (t, t < 0)]
)
def test_an_empty_domain_is_refused(key, where):
    with pytest.raises(ValueError, match="found no point"):
        Formula(key, {}, where=where).is_well_posed()


@pytest.mark.parametrize("where", ["p > n", p - n, p, p == n, p != n, [p > n]])
def test_where_must_be_a_sympy_condition(where):
    with pytest.raises(TypeError, match="where must be a sympy condition"):
        Formula(n, {}, where=where)


def test_a_matrix_key_needs_a_prover():
    with pytest.raises(ValueError, match="needs equal="):
        Formula(sp.Trace(sp.MatrixSymbol("A", 3, 3)), {}).check(1)


def test_where_is_refused_with_a_prover():
    with pytest.raises(ValueError, match="no effect with equal"):
        Formula(n, {}, lambda a, b: a == b, where=p > n)


@pytest.mark.parametrize(
    ("chapter", "problem", "name", "rewrite"),
    [
        (
            3,
            "error_bars",
            "cost_variance",
            lambda key, g: Piecewise((key, g.nu > 4), (sp.oo, True)),
        ),
        (4, "power_law", "fraction", lambda key, g: Abs(g.alpha - 1) / g.alpha),
        (6, "flipped_labels", "v", lambda key, g: 4 * g.q * Abs(1 - g.q)),
        (
            8,
            "votes_or_rows",
            "ratio",
            lambda key, g: sqrt(3 * (1 - 2 * g.f) ** 2) / (1 - 2 * (3 * g.f**2 - 2 * g.f**3)),
        ),
    ],
)
def test_the_books_formulas_have_the_domains_that_their_problems_state(
    chapter, problem, name, rewrite
):
    hw = problem_set(chapter, "s001")
    key = hw.variant(problem).answers[name].right
    value = rewrite(key, hw.given(problem))
    hw.check(problem, **{name: value})
    assert judge_formula(key, value) is False
