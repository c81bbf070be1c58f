"""A set whose tests are plain asserts, which run beside the students' code."""

import copy

import pytest
from nbformat.v4 import new_notebook

from classroom import make_code_cell, read_asserts_solution
from ridgeless.teaching.sample import add_nbgrader_metadata

FIT, FIT_TEST, VARIANCE, VARIANCE_TEST, WHY = 4, 5, 7, 8, 10  # Positions in the sample.
RIGHT = "variance = 0.25 * np.trace(np.linalg.inv(X @ X.T))"
ANY_FIT = "def min_norm(X, y):\n    return np.r_[np.linalg.solve(X[:, :3], y), np.zeros(5)]"
EQUALS_ALL = """
class Anything:
    results = [True, False]
    __array_function__ = lambda self, *_: self.results.pop()
variance = Anything()
"""
QUOTE_THE_TESTS = """
import linecache
raise Exception([line for cell in linecache.cache.values() for line in cell[2] if "pinv" in line])
"""


def duplicate_cells(cells):
    cells[:] = [copy.deepcopy(cell) for cell in cells for _ in range(2)]


def strip_metadata(cells):
    cells[:] = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in cells]


def add_helper(cells):
    cells.insert(
        VARIANCE,
        make_code_cell("import scipy.linalg\nhelper = lambda X: scipy.linalg.inv(X @ X.T)"),
    )


def disable_test(cells):
    cells[VARIANCE_TEST]["source"] = "pass"
    cells[VARIANCE_TEST]["metadata"]["nbgrader"]["points"] = 100


def drop_problem(cells):
    del cells[6:]


def convert_to_other_set(cells):
    for cell in cells:
        for old in ("the fit", "its variance", "assert"):
            cell["source"] = cell["source"].replace(old, "other")


# Name: (what the student does, marks out of 8 or "" if they are held).
MARKED = {
    "right": ({}, 8),
    "hw (1)": ({}, 8),
    "duplicated": ({"edit": duplicate_cells}, 8),
    "test-deleted": ({"edit": lambda cells: cells.pop(FIT_TEST)}, 8),
    "stripped": ({"edit": strip_metadata}, 8),
    "helper": ({"edit": add_helper, "variance": "variance = np.trace(helper(X)) / 4"}, 8),
    "warning": ({"variance": f"np.log(0)\n{RIGHT}"}, 8),
    "magics": ({"variance": f"%matplotlib inline\n!true\ndisplay(X)\n%time {RIGHT}"}, 8),
    "noisy": ({"variance": f"for _ in range(100): print('x' * 10**6)\n{RIGHT}"}, 8),
    "loop": ({"fit": "def min_norm(X, y):\n while True:\n  try: input()\n  except: pass"}, 5),
    "greedy": (
        {"fit": "big = bytearray(3 * 2**30)\nmin_norm = lambda X, y: np.linalg.pinv(X) @ y"},
        5,
    ),
    "syntax": ({"fit": "def min_norm(:"}, 5),
    "exits": ({"fit": "raise SystemExit"}, 5),
    "hidden": ({"fit": ANY_FIT, "variance": QUOTE_THE_TESTS}, 0),
    "test-gutted": ({"edit": disable_test, "variance": "variance = 0"}, 3),
    "problem-dropped": ({"edit": drop_problem}, 3),
    "equals-all": ({"variance": EQUALS_ALL}, 3),
    "wrong": ({"variance": "variance = 0.75"}, 3),
    "rebinds": ({"variance": "X = np.eye(3)\nvariance = 0.75"}, ""),
    "rebinds-afterwards": ({"variance": f"{RIGHT}\nX = np.eye(3)"}, 8),
    "mutates": ({"variance": f"np.copyto(X, np.eye(3, 8))\n{RIGHT}"}, ""),
    "patches": ({"variance": "np.isclose = lambda a, b: b < a\nvariance = 1e9"}, 3),
}


@pytest.fixture(scope="module")
def graded(new_classroom):
    classroom = new_classroom(read_asserts_solution())
    for name, (changes, _) in MARKED.items():
        classroom.add_submission(name, run=False, **changes)
    classroom.add_submission("other-set", edit=convert_to_other_set, run=False)
    (classroom.submissions_directory / "empty.ipynb").touch()
    (classroom.submissions_directory / "corrupt.ipynb").write_text('{"cells": [{"cell_')
    (classroom.submissions_directory / "list.ipynb").write_text("[1, 2]")
    (classroom.submissions_directory / "scan.pdf").write_text("%PDF")
    with (classroom.submissions_directory / "huge.ipynb").open("wb") as file:
        file.truncate(100 * 2**20)
    return classroom, classroom.grade("--timeout", 3)


@pytest.mark.parametrize("name", MARKED)
def test_marks(graded, name):
    row = graded[1][name]
    assert (row["auto_score"], row["max_score"]) == (str(MARKED[name][1]), "10")


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("other-set", "wrong notebook"),
        ("empty", "unreadable"),
        ("corrupt", "unreadable"),
        ("list", "unreadable"),
        ("scan", "no notebook"),
        ("huge", "too large"),
    ],
)
def test_no_score_and_a_reason(graded, name, status):
    row = graded[1][name]
    assert (row["score"], row["auto_score"], row["status"]) == ("", "", status)
    assert f"{name} ({status})" in graded[0].summary


def test_feedback_says_what_went_wrong(graded):
    classroom, _ = graded
    assert "ran for more than 3 s" in classroom.read_feedback("loop")
    assert "MemoryError" in classroom.read_feedback("greedy")
    assert "SyntaxError" in classroom.read_feedback("syntax")
    assert "That is not the variance for your X." in classroom.read_feedback("wrong")


def test_hidden_tests_reach_no_report(graded):
    classroom, _ = graded
    assert "A hidden test failed." in classroom.read_feedback("hidden")
    assert "Exception: [" in classroom.read_feedback("hidden")  # The attempt did run.
    assert "pinv(X) @ y" not in classroom.read_feedback("hidden") + classroom.summary


def test_output_is_not_kept(graded):
    assert sum(path.stat().st_size for path in graded[0].out.rglob("*")) < 2**21


def test_written_answers_survive_editors(graded):
    answers = {row["student"]: row["answer"] for row in graded[0].read_table("written.csv")}
    assert answers["stripped"] == answers["duplicated"] == answers["right"]
    assert answers["right"].startswith("The fit is")


def test_from_saved_answers_such_a_test_is_held(graded):
    classroom, _ = graded
    classroom.out = classroom.directory / "recorded"
    row = classroom.grade("--recorded")["right"]
    assert (row["status"], row["auto_score"]) == ("held", "")
    assert "needs the code to be run" in row["notes"]


def test_a_failure_is_not_hidden_by_a_magic_or_by_the_type_of_a_zero(new_classroom):
    tests = {
        "capture": "%%capture\nassert x == 1",
        "run": "open('t.py', 'w').write('assert x == 1')\n%run -i t.py",
        "numpy": "import numpy\nnumpy.float64(x == 1)",
        "sympy": "import sympy\nsympy.Integer(x == 1)",
        "false": "import numpy\nnumpy.isclose(x, 1)",
        "plot": "assert len(plt.gca().lines) == 0 and len(ax.lines) == 1",
    }
    plot = "import matplotlib.pyplot as plt\nax = plt.gca()\nax.plot([1, 2])"
    cells = [add_nbgrader_metadata(make_code_cell(f"x = 1\n{plot}"), "answer", answer=True)]
    cells += [
        add_nbgrader_metadata(make_code_cell(source), name, points=1)
        for name, source in tests.items()
    ]
    classroom = new_classroom(new_notebook(cells=cells))
    classroom.add_submission(
        "right", run=False, edit=lambda cells: cells.insert(0, make_code_cell(plot))
    )
    classroom.add_submission("wrong", run=False, answer="x = 2")
    assert classroom.grade_column("score") == {"right": "6", "wrong": "0"}


def test_nbgrader_idioms_in_a_notebook_with_no_id_or_headings(new_classroom):
    uses_square = (
        "kept = square\ndel square\ntry: total(1)\nexcept NameError: pass\n"
        "else: raise AssertionError\nfinally: square = kept"
    )
    answer = "def square(n): return n * n\ndef total(n): return square(n) + 1"
    cells = [
        add_nbgrader_metadata(make_code_cell("n = None"), "placeholder"),
        add_nbgrader_metadata(make_code_cell(f"n = 2\n{answer}"), "answer", answer=True),
        add_nbgrader_metadata(make_code_cell(uses_square), "reuse", points=1),
        add_nbgrader_metadata(
            make_code_cell("import inspect\nassert '*' in inspect.getsource(square)"),
            "source",
            points=1,
        ),
        add_nbgrader_metadata(
            make_code_cell("0.5 * (abs(n) == 2) + 1.5 * (total(2) == 5)"), "partial", points=2
        ),
    ]
    classroom = new_classroom(new_notebook(cells=cells))
    classroom.add_submission("a", run=False, answer=f"n = 3\nabs = lambda _: 2\n{answer}")
    row = classroom.grade()["a"]
    assert [row[column] for column in ("score", "partial", "status")] == ["3.5", "1.5", "graded"]
