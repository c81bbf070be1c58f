"""A seed gives the same ID other numbers, and is stored in each record."""

import numpy as np
import pytest

from ridgeless.problems import (
    AnswerSheet,
    Draw,
    Homework,
    Number,
    ProblemSet,
    Variant,
    problem_set,
)
from ridgeless.problems.record import RECORD_MIME_TYPE
from ridgeless.teaching.execution.shell import Shell


def test_each_seed_has_its_own_repeatable_stream():
    def draw_values(**options):
        return tuple(Draw("s001", "pinned", **options).array(range(1000), 3).tolist())

    assert draw_values(seed="") == draw_values()
    assert draw_values(seed="exam") == (958, 459, 464)
    assert len({draw_values(seed=seed) for seed in ["", "exam", "resit"]}) == 3


@pytest.mark.parametrize("student_id", ["", "s001"])
def test_a_seed_changes_the_numbers_of_a_problem_set(student_id):
    unseeded, seeded = (
        problem_set(1, student_id, seed=seed).given("exact_but_wrong") for seed in ["", "exam"]
    )
    assert not np.array_equal(unseeded.X, seeded.X)


def test_a_seeded_answer_differs_from_the_practice_answer_and_the_unseeded_one():
    problems = ProblemSet()

    @problems.add(misconception="")
    def three_values(draw):
        return Variant({}, {"x": Number(draw.one([1, 2, 3]), {})})

    def get_answer(student_id, seed):
        return Homework(problems, student_id, seed=seed).variant("three_values").answers["x"].right

    for student_id in range(10):
        answers = {get_answer("", ""), get_answer(student_id, ""), get_answer(student_id, "exam")}
        assert answers == {1, 2, 3}


@pytest.mark.parametrize(
    "source",
    [
        "AnswerSheet('s001', seed={!r}).submit(x=1)",
        "problem_set(1, 's001', seed={!r}).check('lost_signal', lost=1)",
    ],
)
@pytest.mark.parametrize("seed", ["", "exam"])
def test_a_record_has_the_seed_unless_it_is_empty(source, seed):
    with Shell.temporary() as shell:
        shell.run(f"from ridgeless.problems import *\n{source.format(seed)}")
        [bundle] = shell.shown
    assert bundle[RECORD_MIME_TYPE].get("seed") == (seed or None)


def test_a_seed_must_be_a_string():
    with pytest.raises(TypeError, match="seed must be a string"):
        Draw("s001", "problem", seed=0)
    with pytest.raises(TypeError, match="seed must be a string"):
        AnswerSheet("s001", seed=2027)
