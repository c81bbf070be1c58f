"""Problem sets, the book's and your own: each student's numbers, and checks that give feedback."""

from ridgeless.problems.answers import Answer, Choice, Mistake
from ridgeless.problems.formula import Formula
from ridgeless.problems.homework import Homework, ProblemSet, Variant, problem_set
from ridgeless.problems.number import Function, Number
from ridgeless.problems.seeding import Draw
from ridgeless.problems.sheet import AnswerSheet

__all__ = [
    "Answer",
    "AnswerSheet",
    "Choice",
    "Draw",
    "Formula",
    "Function",
    "Homework",
    "Mistake",
    "Number",
    "ProblemSet",
    "Variant",
    "problem_set",
]
