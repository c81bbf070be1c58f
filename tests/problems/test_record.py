"""An answer as data: it survives the trip through a notebook, and nothing else gets through."""

import doctest
import json
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeless.problems import Formula, Function, Mistake, Number, problem_set, sheet
from ridgeless.problems.formulas.tree import CONSTANTS, OPERATIONS
from ridgeless.problems.homework import CHAPTERS
from ridgeless.problems.record import RECORD_MIME_TYPE, decode_value, encode_function, encode_value
from ridgeless.teaching.execution.shell import Shell
from ridgeless.teaching.scoring.judge import compare_answer

x = sp.Symbol("x", positive=True)


def round_trip_json(data):
    return json.loads(json.dumps(data, allow_nan=False))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_answer_and_slip_is_judged_from_its_record_as_from_itself(chapter):
    hw = problem_set(chapter, "s001")
    for answer in (a for problem in hw.problems for a in hw.variant(problem).answers.values()):
        for feedback, value in [("", answer.right), *answer.mistakes.items()]:
            is_function = isinstance(answer, Function)
            data = encode_function(value, answer.cases) if is_function else encode_value(value)
            verdict = compare_answer(answer, round_trip_json(data))
            assert verdict.share == (not feedback)
            assert verdict.message.startswith(feedback)


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        (Number(2 / 3, {}), Fraction(2, 3)),
        (Number(2 / 3, {}), sp.Rational(2, 3)),
        (Number(2**0.5, {}), sp.solve(x**2 - 2, x)),
        (Number([1, np.inf], {}), (np.array([[1.0]]), float("inf"))),
        (Number([[1, 2], [3, 4]], {}), sp.Matrix([[1, 2], [3, 4]])),
        (Formula(x + 10**30 + 1, {}), x + 10**30 + 1),
        (Formula(2 * x, {}), sp.Trace(sp.diag(x, x))),
        (Formula(x / 2, {}), sp.solve(2 * sp.Symbol("y") - x, sp.Symbol("y"))),
        (Formula(sp.Integer(2), {}), 2),
        (Formula(x, {}, where=x > 1), sp.Piecewise((sp.sqrt(x**2), x > 1), (0, True))),
        (Formula(sp.exp(-((x - 1) ** 2) / 2) * sp.pi, {}), sp.exp(-((x - 1) ** 2) / 2) * sp.pi),
    ],
)
def test_a_right_answer_survives(answer, value):
    assert compare_answer(answer, round_trip_json(encode_value(value))).share == 1


@pytest.mark.parametrize("value", [None, float("nan"), object(), "2/3", [1, "a"], 1j, print])
def test_what_is_no_number_is_wrong_in_the_same_words(value):
    answer = Number(2 / 3, {})
    with pytest.raises(Mistake) as caught:
        answer.check(value)
    verdict = compare_answer(answer, round_trip_json(encode_value(value)))
    assert verdict.share == 0
    assert verdict.message[:17] == str(caught.value)[:17]


def test_a_formula_with_an_unlisted_operation_is_held_and_not_called_wrong():
    assert compare_answer(Formula(sp.LambertW(x), {}), encode_value(sp.LambertW(x))).share is None


leaves = st.sampled_from(
    [
        ["Symbol", "x"],
        ["Rational", "9", "1"],
        ["Rational", "1", "0"],
        ["Float", "1e300"],
        ["Str", "__import__('os')"],
        "x",
        3,
        None,
        *([name] for name in CONSTANTS),
    ]
)
trees = st.recursive(
    leaves,
    lambda children: st.builds(
        lambda kind, args: [kind, *args],
        st.sampled_from(["Pow", "eval", *OPERATIONS]),
        st.lists(children, max_size=3),
    ),
    max_leaves=8,
)
arbitrary_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda x: st.lists(x, max_size=3)
)
keys = st.sampled_from(["numbers", "shape", "word", "results", "error", "other"])


@pytest.mark.slow
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.builds(dict, formula=trees) | st.dictionaries(keys, arbitrary_values) | arbitrary_values)
def test_a_forged_record_is_never_right_and_never_raises(data):
    for answer in Number(0.123, {}), Formula(x / 7, {}), Function(abs, {}, cases=[(0.123,)]):
        assert compare_answer(answer, data).share != 1


@pytest.mark.parametrize(
    "data",
    [
        {"numbers": [1.0] * 100_001, "shape": [100_001]},
        {"numbers": [1.0], "shape": [10**9]},
        {"formula": ["Add", *[["Symbol", "x"]] * 5001]},
        {"formula": ["Rational", "9" * 999, "1"]},
        {"formula": ["gamma", ["Rational", "9" * 30, "1"]]},
        {"results": [{"results": []}]},
    ],
)
def test_a_record_past_a_limit_is_refused(data):
    with pytest.raises(ValueError, match=r"too|reshape"):
        decode_value(data)


SET_UP = "from ridgeless.problems import *\nSTUDENT_ID = ''\nhw = problem_set(1, STUDENT_ID)"
CHECK = (
    "hw.check('lost_signal', lost=hw.variant('lost_signal').answers['lost'].right, squared_bias=-1)"
)


def test_a_check_records_right_and_wrong_answers_and_reports_each(capsys):
    with Shell.temporary() as shell:
        shell.run(SET_UP)
        error = shell.run(CHECK)
        [shown] = shell.shown
    assert shown["text/plain"] == "Recorded lost, squared_bias for the practice numbers (no ID)."
    assert shown[RECORD_MIME_TYPE]["answers"]["squared_bias"] == {"numbers": [-1.0], "shape": []}
    assert capsys.readouterr().out == "Correct: lost.\n"
    assert str(error).startswith("Look again at squared_bias.")


def test_the_notebook_notices_an_id_that_was_typed_after_the_set_up():
    with Shell.temporary() as shell:
        shell.run(SET_UP)
        shell.run("STUDENT_ID = 's1'")
        assert "STUDENT_ID has changed" in str(shell.run(CHECK))
        assert shell.shown == []


def test_the_example_in_the_docstring():
    failed, attempted = doctest.testmod(sheet)
    assert (failed, attempted > 0) == (0, True)
