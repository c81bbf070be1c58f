"""Draws and records that must stay as version 0.2.0 made them."""

import json
from pathlib import Path

import numpy as np
import pytest

from problems.feedback import CORRECT, get_feedback
from ridgeless.problems import problem_set
from ridgeless.problems.record import decode_value

#: Rows of chapter, problem, answer name and the right answer for s001, as 0.2.0 encoded it.
RECORDS = json.loads(Path(__file__).with_name("records-0.2.0.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("chapter", "problem", "student_id", "name", "expected"),
    [
        (1, "best_tilt", "id8", "tilt", 1.2335879),
        (2, "coin_flips", "id97", "spread", 1.0056985),
        (3, "both_sides", "id74", "wide", 1.5058696),
        (4, "two_ranks", "id2", "R_2", 3.2666667),
        (5, "budget", "id1", "least_variance", 1.6222222),
        (6, "your_own_words", "id7", "noise_term", 0.10104944),
        (8, "two_fits", "id20", "excess", 0.33),
    ],
)
def test_a_draw_is_kept_though_it_is_ambiguous_to_three_figures(
    chapter, problem, student_id, name, expected
):
    """Each key rounds to the same as a slip or the practice key, so a looser test would redraw."""
    answer = problem_set(chapter, student_id).variant(problem).answers[name]
    assert np.ravel(answer.right)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("chapter", "problem", "name", "data"), RECORDS, ids=[f"{x[1]}-{x[2]}" for x in RECORDS]
)
def test_a_stored_answer_is_still_right(chapter, problem, name, data):
    answer = problem_set(chapter, "s001").variant(problem).answers[name]
    assert get_feedback(answer, decode_value(data)) == CORRECT


@pytest.mark.parametrize("student_id", ["u53", "u212"])
def test_a_draw_with_dependent_rows_is_usable(student_id):
    """Version 0.2.0 raised LinAlgError for these IDs."""
    variant = problem_set(5, student_id).variant("best_of_all")
    assert np.linalg.matrix_rank(variant.given["X"]) == 3
    assert all(get_feedback(x, x.right) == CORRECT for x in variant.answers.values())
