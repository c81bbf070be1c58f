"""A wrong power of σ, or a slip carried forward, is named when it is put into a model solution."""

import ast
import inspect
from functools import cache

import nbformat
import numpy as np
import pytest
import sympy as sp

from problems.feedback import CORRECT, get_feedback
from ridgeless.problems import problem_set
from ridgeless.problems.homework import CHAPTERS
from ridgeless.problems.sets.common_slips import CARRIED, NOISE_ROOT, NOISE_SQUARED
from tools.make_exercises import ROOT

STUDENT_IDS = ["", "s001"]
NOISE_NAMES = ["sigma2", "v"]
UNNAMED = "none of the usual slips", "It is close"


@cache
def read_cells(chapter):
    (path,) = ROOT.glob(f"solutions/{chapter:02}-*.ipynb")
    return {cell.id: cell.source for cell in nbformat.read(path, as_version=4).cells}


class Solution:
    """One problem's model answer, which can be run with a variable replaced."""

    def __init__(self, chapter, number, student_id):
        cells = read_cells(chapter)
        self.namespace = {"STUDENT_ID": student_id}
        exec(f"{cells['intro-given']}\n{cells[f'p{number}-given']}", self.namespace)
        self.given = self.namespace[f"p{number}"]
        self.statements = ast.parse(cells[f"p{number}-answer"]).body
        check = ast.parse(cells[f"p{number}-check"], mode="eval").body
        answers = self.namespace["hw"].variant(check.args[0].value).answers
        self.answers = {keyword.value.id: answers[keyword.arg] for keyword in check.keywords}

    def run(self, **overrides):
        """Return each answer's value. Checks and printing are skipped."""
        namespace = dict(self.namespace)
        for statement in self.statements:
            if not isinstance(statement, ast.Assert | ast.Expr):
                exec(ast.unparse(statement), namespace)
                namespace |= overrides
        return {name: namespace[name] for name in self.answers}

    def collect_feedback(self, values):
        feedback = {name: get_feedback(self.answers[name], x) for name, x in values.items()}
        assert not [x for x in feedback.items() if any(words in x[1] for words in UNNAMED)]
        return list(feedback.values())


def load_solutions(chapter):
    for student_id in STUDENT_IDS:
        for number in range(1, len(problem_set(chapter, "").problems) + 1):
            yield Solution(chapter, number, student_id)


def raise_noise_argument(function, power):
    def call(*arguments):
        pairs = zip(inspect.signature(function).parameters, arguments, strict=True)
        return function(*(x**power if name in NOISE_NAMES else x for name, x in pairs))

    return call


@pytest.mark.slow
@pytest.mark.parametrize("chapter", range(1, 8))
def test_a_wrong_power_of_the_noise_variance_is_named(chapter):
    feedback = []
    for solution in load_solutions(chapter):
        data = vars(solution.given)
        for name in data.keys() & NOISE_NAMES:
            noise, is_list = np.asarray(data[name], dtype=float), isinstance(data[name], list)
            for power in 0.5, 2:
                data[name] = (noise**power).tolist() if is_list else noise**power
                values = solution.run(int=float)  # Problem 2.1 casts its whole numbers.
                for variable, value in values.items():
                    if inspect.isfunction(value):
                        values[variable] = raise_noise_argument(value, power)
                feedback += solution.collect_feedback(values)
    assert any(text.startswith(NOISE_SQUARED) for text in feedback)


@pytest.mark.parametrize(("chapter", "number"), [(1, 6), (5, 2)])
@pytest.mark.parametrize(("power", "expected"), [(1, NOISE_ROOT), (4, NOISE_SQUARED)])
def test_a_wrong_power_of_a_symbolic_sigma_is_named(chapter, number, power, expected):
    solution = Solution(chapter, number, "s001")
    [(name, formula)] = solution.run().items()
    [sigma] = [symbol for symbol in formula.atoms(sp.Symbol) if symbol.name == "sigma"]
    [feedback] = solution.collect_feedback({name: formula.xreplace({sigma**2: sigma**power})})
    assert feedback.startswith(expected)


@pytest.mark.slow
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_slip_that_is_carried_into_another_answer_is_named(chapter):
    feedback = []
    for solution in load_solutions(chapter):
        for name, answer in list(solution.answers.items())[:-1]:
            for _, wrong in answer.known_mistakes():
                try:
                    values = solution.run(**{name: wrong})
                except ValueError:  # The slip leads nowhere, as when a risk has no minimum.
                    continue
                feedback += solution.collect_feedback(values)
    assert any(text.startswith(CARRIED) for text in feedback)


def derive_clean_risks(given, w):
    X = np.array([[0, 0, 1], [np.sqrt(1 - w), np.sqrt(w), 1]])
    return [
        given.spectrum @ (np.linalg.pinv(A) @ A @ given.beta - given.beta) ** 2 for A in (X[:1], X)
    ]


def derive_least_risk(given, n):
    return given.beta_norm**2 * (1 - n / given.p) + given.sigma**2 / (given.p / n - 1)


@pytest.mark.parametrize(
    ("chapter", "number", "derive"),
    [
        (1, 9, lambda given, shares: given.sigma2 * sum(given.spectrum / shares)),
        (1, 10, derive_clean_risks),
        (3, 1, lambda given, variance: given.sigma2 / given.s[2] / variance),
        (3, 6, derive_least_risk),
    ],
)
def test_a_carried_slip_is_named_where_the_model_solution_takes_a_shortcut(chapter, number, derive):
    solution = Solution(chapter, number, "s001")
    first, second = solution.answers.values()
    feedback = [get_feedback(second, derive(solution.given, x)) for x in first.mistakes.values()]
    assert CARRIED in feedback
    assert CORRECT not in feedback
