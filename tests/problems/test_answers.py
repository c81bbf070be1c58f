"""How answers are read and compared, and how numbers follow from an ID."""

import re
from fractions import Fraction

import numpy as np
import pytest
import sympy

from ridgeless.problems import (
    Choice,
    Draw,
    Formula,
    Function,
    Homework,
    Mistake,
    Number,
    ProblemSet,
    Variant,
    problem_set,
)
from ridgeless.problems.answers import AnyOf
from ridgeless.problems.unwrap import to_formula
from ridgeless.symbolic import Model

x, y = sympy.symbols("x y")
m = Model()
THIRDS = Number(2 / 3, {"a standard deviation": (2 / 3) ** 0.5})


@pytest.mark.parametrize(
    "value", [2 / 3, 0.6667, Fraction(2, 3), sympy.Rational(2, 3), [[2 / 3]], np.float32(2 / 3)]
)
def test_a_number_may_be_written_in_any_usual_way(value):
    assert THIRDS.same(THIRDS.read(value), THIRDS.read(THIRDS.right))


@pytest.mark.parametrize(
    ("answer", "value", "feedback"),
    [
        (THIRDS, 0.8165, "a standard deviation"),
        (THIRDS, 0.67, "round too early"),
        (THIRDS, 5, "none of the usual"),
        (THIRDS, [2 / 3, 2 / 3], "shape"),
        (THIRDS, None, "missing"),
        (THIRDS, ..., "real numbers"),
        (THIRDS, "2/3", "real numbers"),
        (THIRDS, 2 / 3 + 1j, "real numbers"),
        (THIRDS, x, "real numbers"),
        (Number([1e3, 1e-3], {}), [1e3, 0], "none of the usual"),
        (Formula(x**2, {"doubled": 2 * x}), x + x, "doubled"),
        (Formula(x**2, {}), y**2, "symbol"),
        (Formula(x**2, {}), x**2 + sympy.Rational(1, 10**6), "none of the usual"),
        (Formula(x**2, {}), sympy.nan, "none of the usual"),
        (Formula(m.scalar(m.beta.T * m.beta), {}, m.prove), (m.beta.T * m.beta)[0, 0], "m.scalar"),
        (Number([1, np.inf], {}), [1, -1], "none of the usual"),
        (THIRDS, np.inf, "none of the usual"),
        (Formula(x**2, {}), "x**2", "sympy expression"),
        (Formula(x**2, {}), sympy.Matrix([1, 2]), "sympy expression"),
        (Formula(1, {}, without=[x]), sympy.sin(x) ** 2 + sympy.cos(x) ** 2, "still holds x"),
        (Function(abs, {"negated": lambda t: -t}, cases=[(1,), (2,)]), lambda t: -t, "negated"),
        (Function(abs, {}, cases=[(1,), (-2,)]), lambda t: t, "test case"),
        (Function(abs, {}, cases=[(1,)]), 1, "function itself"),
        (Choice("up", {"not down": "down"}), " Down", "not down"),
        (Choice("up", {"not down": "down"}), "left", "Choose one"),
    ],
)
def test_a_wrong_answer_gets_feedback_of_its_kind(answer, value, feedback):
    with pytest.raises(Mistake, match=feedback):
        answer.check(value)


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        (Formula((x + 1) ** 2 / 3, {}), (x**2 + 2 * x + 1) / 3),
        (Formula((x + 1) ** 2 / 3, {}), 0.3333 * x**2 + 0.6667 * x + 0.3333),
        (Formula(x, {}), sympy.Matrix([[x]])),
        (Formula(x, {}), sympy.Symbol("x", positive=True)),
        (Formula(x, {}, where=x > 1), sympy.Piecewise((x, x > 1), (0, True))),
        (Formula(2 * sympy.Trace(m.G), {}, m.prove), 2.0 * sympy.Trace(m.X * m.X.T)),
        (Number([1, 2], {}), (np.array([[1.0]]), 2)),
        (Number([1, np.inf], {}), [1, np.inf]),
    ],
)
def test_a_right_answer_passes_in_another_form(answer, value):
    answer.check(value)


ROW, COLUMN = sympy.ImmutableMatrix([[1, x]]), sympy.ImmutableMatrix([x, 1])
FORMS_OF_2X = [
    sympy.Trace(COLUMN * ROW),
    sympy.Trace(sympy.MatMul(COLUMN, ROW)),
    sympy.Trace(x * sympy.Identity(2)),
    x + sympy.Trace(sympy.diag(x, 0)),
    sympy.MatMul(ROW, COLUMN),
    sympy.MatAdd(sympy.MatMul(ROW, COLUMN), sympy.Identity(1), -sympy.ImmutableMatrix([1])),
    sympy.Matrix([sympy.Trace(COLUMN * ROW)]),
    sympy.Determinant(sympy.diag(2, x)),
    sympy.Sum(x, (y, 1, 2)),
    sympy.Derivative(x**2, x),
    sympy.Integral(2, (y, 0, x)),
    sympy.Subs(2 * y, y, x),
    np.array([[2 * x]]),
    {2 * x},
    sympy.solve(y - 2 * x, y),
    sympy.solve(y - 2 * x, y, dict=True),
    sympy.solve([y - 2 * x], [y]),
    sympy.linsolve([y - 2 * x], [y]),
    sympy.solveset(y - 2 * x, y),
    sympy.solveset(y - 2 * x, y, sympy.Reals),
    sympy.solveset((y - 2 * x) / (y + 1), y),
    sympy.solveset((y - 2 * x) / (y + 1), y, sympy.Reals),
]


@pytest.mark.parametrize("value", FORMS_OF_2X, ids=str)
def test_a_formula_may_be_unevaluated_or_wrapped(value):
    assert to_formula(value) == 2 * x
    Formula(2 * x, {}, without=[y]).check(value)
    with pytest.raises(Mistake, match="doubled"):
        Formula(x, {"doubled": 2 * x}).check(value)


@pytest.mark.parametrize(
    "value",
    [
        sympy.solve(3 * x - 2, x, dict=True),
        sympy.solve([3 * x - 2], [x]),
        sympy.solveset(3 * x - 2, x),
        {2 / 3},
        sympy.Trace(sympy.eye(2) / 3),
        sympy.Derivative(2 * x / 3, x),
    ],
    ids=str,
)
def test_a_number_may_be_unevaluated_or_wrapped(value):
    THIRDS.check(value)
    Number([2 / 3, 1], {}).check([value, 1])


@pytest.mark.parametrize(
    "value", [None, "x", True, [], [1, 2], {x: 1, y: 2}, ROW, sympy.FiniteSet(1, 2), sympy.Reals]
)
def test_anything_else_is_no_formula(value):
    assert to_formula(value) is None


@pytest.mark.parametrize("value", [sympy.Trace(m.G.I * m.G), m.beta.T * m.beta, m.E(m.eps)])
def test_a_formula_in_matrix_symbols_is_left_as_typed(value):
    assert to_formula(value) is value
    assert to_formula([value]) is value


def test_extra_mistakes_come_last_and_have_no_say_in_the_draw():
    answer = Number(1, {"usual": 2}, extra_mistakes={"extra": AnyOf([1, 2, 3, 4])})
    assert answer.is_well_posed()
    answer.check(1)
    for value, words in [(2, "^usual"), (3, "^extra"), (4, "^extra"), (5, "none of the usual")]:
        with pytest.raises(Mistake, match=words):
            answer.check(value)


def test_a_mistake_of_zero_is_named_despite_rounding():
    answer = Number([1, 2], {"residuals": [0, 0]})
    with pytest.raises(Mistake, match="residuals"):
        answer.check([1e-16, -1e-15])
    with pytest.raises(Mistake, match="none of the usual"):
        answer.check([1e-3, 0])


def get_problem_feedback(chapter, problem, **values):
    with pytest.raises(Mistake) as caught:
        problem_set(chapter, "s001").check(problem, **values)
    return str(caught.value)


def test_a_wrong_matrix_formula_gets_a_counterexample_and_not_the_right_formula():
    message = get_problem_feedback(1, "length_of_the_fit", length=m.sigma**2 * m.n)
    pattern = (
        r"For X = (.*), G = .*, beta = (.*), sigma = (.*), your formula gives (.*) but .* is (.*)\."
    )
    X, beta, sigma, actual, expected = map(sympy.sympify, re.search(pattern, message).groups())
    B = sympy.Matrix(X).pinv()
    assert actual == sigma**2 * len(X)
    assert (
        expected == (B * sympy.Matrix(X) * sympy.Matrix(beta)).norm() ** 2 + (sigma * B).norm() ** 2
    )
    assert not re.search(r"tr\b|Trace|\^|given symbols", message)


def test_a_wrong_formula_in_numbers_gets_its_value_at_one_point():
    message = get_problem_feedback(6, "flipped_labels", v=sympy.Symbol("q") * 2)
    assert message.endswith("For q = 1/10, your formula gives 1/5 but the true value is 9/25.")


def test_a_formula_that_cannot_be_decided_is_not_called_wrong():
    A = sympy.MatrixSymbol("A", m.p, m.p)
    answer = Formula(0 * m.X, {}, lambda a, b: m.prove(a, b, {A.T * m.X.T * m.X * A: 0}))
    with pytest.raises(Mistake, match="It may be right"):
        answer.check(m.X * A)


def test_a_students_numbers_never_change():
    draw = Draw("s001", "pinned")
    drawn = draw.one(range(1000)), *draw.array(range(100), 2), *draw.distinct(range(9), 2)
    assert (*drawn, *draw.normal(1)) == (512, 46, 5, 4, 7, -0.032855)


def test_drawn_integers_do_not_overflow_where_numpy_prefers_32_bits():
    draw, options = Draw("s001", "large"), np.array([100_000], np.int32)
    assert draw.array(options, 1) ** 2 == draw.distinct(options, 1) ** 2 == 10**10


@pytest.mark.parametrize(
    ("raw_id", "normalised_id"), [(" AB12 ", "ab12"), (123, "123"), ("e\u0301", "é")]
)
def test_the_way_an_id_is_typed_does_not_matter(raw_id, normalised_id):
    first, second = (
        problem_set(1, name).given("exact_but_wrong") for name in (raw_id, normalised_id)
    )
    assert np.array_equal(first.X, second.X)


def test_the_data_are_shown_under_their_own_names():
    latex = problem_set(1, "").given("price_of_omission")._repr_latex_()
    assert re.findall(r"\\mathtt{(.*?)} =", latex) == ["spectrum", "size"]


def test_a_large_array_is_shown_by_its_shape():
    latex = problem_set(1, "").given("exact_but_wrong")._repr_latex_()
    assert r"{X} = 10 \times 20\text{ numbers}" in latex
    assert r"{y} = 10\text{ numbers}" in latex


def test_changing_the_data_does_not_change_the_check():
    hw = problem_set(1, "s001")
    given = hw.given("price_of_omission")
    given.spectrum[:] = 0
    with pytest.raises(Mistake):
        hw.check("price_of_omission", costs=given.spectrum)


def test_a_problem_whose_answer_could_be_copied_is_refused():
    problems = ProblemSet()

    @problems.add(misconception="")
    def constant(draw):
        return Variant({}, {"x": Number(1, {})})

    with pytest.raises(ValueError, match="no usable variant"):
        Homework(problems, "s001").given("constant")


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="chapter"):
        problem_set(0, "")
    with pytest.raises(ValueError, match="problem must be"):
        problem_set(1, "").given("absent")
    with pytest.raises(ValueError, match="out of: costs"):
        problem_set(1, "").check("price_of_omission")
