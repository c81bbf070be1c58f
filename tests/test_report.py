"""Checks and tables."""

import doctest

import numpy as np
import pytest
from markdown_it import MarkdownIt

from ridgeless import report
from ridgeless.report import check, check_close, table
from ridgeless.symbolic import Model


def test_doctests_pass():
    result = doctest.testmod(report)
    assert (result.attempted, result.failed) == (3, 0)


@pytest.mark.parametrize("condition", [False, [True, False], np.eye(2) > 0, None])
def test_a_false_condition_raises_and_prints_nothing(condition, capsys):
    with pytest.raises(AssertionError, match="the claim"):
        check("the claim", condition)
    assert capsys.readouterr().out == ""


def test_check_accepts_a_proof(capsys):
    m = Model()
    check("G is symmetric", m.prove(m.G.T, m.G))
    assert capsys.readouterr().out == "✓ G is symmetric\n"
    with pytest.raises(AssertionError):
        check("G is a projection", m.prove(m.G * m.G, m.G))


def test_a_generator_is_checked_entry_by_entry():
    with pytest.raises(AssertionError):
        check("all are positive", (x > 0 for x in (1, -1)))


@pytest.mark.parametrize(
    ("actual", "expected"), [(1, 1.001), (np.nan, np.nan), ([1, 1], [1, 1, 1]), (1e-9, 0)]
)
def test_numbers_that_differ_are_not_close(actual, expected):
    with pytest.raises(AssertionError, match="the claim"):
        check_close("the claim", actual, expected)


def test_an_empty_condition_is_rejected():
    with pytest.raises(ValueError, match="condition is empty"):
        check_close("", [], [])


def test_table_escapes_and_formats_every_cell_type():
    rows = [("a | b\nc", np.int64(12_000), None, np.True_), ("d", -1, np.inf, False)]
    markdown = table(["name", "n", "cost", "fits"], rows, ["", "", ".1f", ""])._repr_markdown_()
    tokens = MarkdownIt().enable("table").parse(markdown)
    cells = [token.content for token in tokens if token.type == "inline"]
    assert cells[4:] == ["a | b c", "12,000", "–", "yes", "d", "−1", "∞", "no"]


@pytest.mark.parametrize(
    ("rows", "formats", "message"), [([(1, 2), (1,)], "g", "row 2"), ([(1, 2)], ["g"], "formats")]
)
def test_a_ragged_table_is_rejected(rows, formats, message):
    with pytest.raises(ValueError, match=message):
        table(["a", "b"], rows, formats)
