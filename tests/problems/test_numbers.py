"""Numerical answers that are zero, rounded or complex."""

from decimal import ROUND_HALF_EVEN, Context

import numpy as np
import pytest
import sympy as sp

from problems.feedback import CORRECT, get_feedback
from ridgeless.problems import AnswerSheet, Function, Number, problem_set

COMPUTED_ZERO = 0.1 + 0.2 - 0.3
x = sp.Symbol("x")


def round_to_figures(number, figure_count):
    return float(Context(figure_count, ROUND_HALF_EVEN).create_decimal(repr(float(number))))


@pytest.mark.parametrize("key", [0, COMPUTED_ZERO, -3e-14, COMPUTED_ZERO**2])
def test_a_zero_key_allows_rounding_error_only(key):
    answer = Number(key, {"one": 1})
    for value in 0, 1e-16, -2e-11, 1e-16 + 1e-17j:
        assert get_feedback(answer, value) == CORRECT
    assert "none of the usual" in get_feedback(answer, 1e-6)
    assert get_feedback(answer, 1) == "one"


def test_a_zero_key_may_be_an_array_or_one_result_of_a_function():
    assert get_feedback(Number([0, COMPUTED_ZERO], {}), [1e-16, 0]) == CORRECT
    answer = Function(lambda t: t - 0.3, {}, cases=[(0.3,), (1,)])
    assert get_feedback(answer, lambda t: t - 0.1 - 0.2) == CORRECT
    assert "Its shape" in get_feedback(answer, lambda t: [t, t] if t == 1 else 1e-16)


def test_atol_replaces_the_default_for_zero():
    assert get_feedback(Number(0, {}, atol=1e-4), 5e-5) == CORRECT
    assert get_feedback(Number(0, {}, atol=1e-4), 2e-4) != CORRECT
    assert get_feedback(Number(1e-20, {}, atol=0), 0) != CORRECT
    assert get_feedback(Number(1e-10, {}), 0) != CORRECT
    assert not Number(0, {"within atol": 1e-5}, atol=1e-4).is_well_posed()


def test_a_tiny_slip_of_a_tiny_key_is_wrong():
    assert get_feedback(Number(1e-20, {"doubled": 2e-20}), 2e-20).startswith("doubled")


@pytest.mark.parametrize("name", ["rtol", "atol"])
@pytest.mark.parametrize("tolerance", [-1, np.nan, np.inf])
def test_an_invalid_tolerance_is_refused(name, tolerance):
    with pytest.raises(ValueError, match=f"{name} must be finite"):
        Number(1, {}, **{name: tolerance})


def test_three_figures_pass_exactly_when_they_are_correctly_rounded():
    generator = np.random.default_rng(0)
    for key in generator.choice([-1, 1], 200) * 10 ** generator.uniform(-8, 8, 200):
        rounded, unit = round_to_figures(key, 3), 10 ** (np.floor(np.log10(abs(key))) - 2)
        for value in rounded, rounded + unit, rounded - unit, round_to_figures(key, 2), key * 1.002:
            expected = value == rounded or abs(value / key - 1) <= 1e-3
            assert (get_feedback(Number(key, {}), value) == CORRECT) == expected, (key, value)


@pytest.mark.parametrize(
    ("answer", "value", "is_right"),
    [
        (Number(2 / 15, {}), 0.133, True),
        (Number(2 / 15, {}), np.float32(0.133), True),
        (Number(2 / 15, {}), 0.1331, False),
        (Number(0.1235, {}), 0.123, True),
        (Number(0.1235, {}), 0.124, True),
        (Number([2 / 15, 1 / 7, 0, np.inf], {}), [0.133, 1 / 7, 0, np.inf], True),
        (Number(2 / 15, {}, rtol=1e-5), 0.133, False),
        (Number(2 / 15, {}, rtol=1e-5), 0.13333, True),
        (Number(2 / 15, {}, rtol=0), 0.133, False),
        (Number(2 / 15, {}, rtol=0.1), 0.1, False),
        (Number(2 / 15, {}, extra_mistakes={"the same for this ID": 2 / 15}), 0.133, True),
    ],
)
def test_a_rounded_number(answer, value, is_right):
    assert (get_feedback(answer, value) == CORRECT) == is_right


@pytest.mark.parametrize("slip", [0.133, 0.1326])
def test_three_figures_do_not_pass_if_a_slip_gives_them_too(slip):
    answer = Number(2 / 15, {"A slip.": slip})
    assert answer.is_well_posed()
    assert get_feedback(answer, 0.133) == "A slip. If you have only rounded, give more figures."
    assert get_feedback(answer, 0.1333) == CORRECT


def test_a_rounded_slip_is_named():
    assert get_feedback(Number(1, {"A slip.": 2 / 15}), 0.133) == "A slip."


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (2, 2 + 0j),
        ([1, 2], np.array([1 + 1e-17j, 2 - 1e-17j])),
        ([1, 2], [np.complex64(1), 2]),
        (2 * np.cos(8 * np.pi / 9), sp.solve(x**3 - 3 * x + 1)[-1]),  # written with I
    ],
)
def test_a_zero_imaginary_part_is_ignored(key, value):
    sheet = AnswerSheet("s001")
    sheet.submit(root=value)
    sheet.expect(root=Number(key, {}))
    assert "real numbers" in get_feedback(Number(key, {}), np.array(value, dtype=complex) + 1e-5j)


def test_problem_1_7_may_use_eig():
    def split_variance(X, Sigma, sigma2):
        eigenvalues, U = (part.astype(complex) for part in np.linalg.eig(Sigma))
        variances = sigma2 * eigenvalues * np.sum((U.T @ np.linalg.pinv(X)) ** 2, axis=1)
        return variances[np.argsort(-eigenvalues)]

    problem_set(1, "s001").check("by_direction", variance_by_direction=split_variance)


@pytest.mark.parametrize("slip", [2e-14, 1e-7])
def test_a_tiny_key_with_tiny_slips_is_not_taken_for_zero(slip):
    answer = Number(1e-14, {"slip": slip})
    assert get_feedback(answer, 1.0004e-14) == CORRECT
    for value in 0, 3e-14, 5e-10:
        assert get_feedback(answer, value) != CORRECT
