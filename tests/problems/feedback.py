"""The result of a check, as text."""

from ridgeless.problems import Mistake

CORRECT = "Correct."


def get_feedback(answer, value):
    try:
        answer.check(value)
    except Mistake as mistake:
        return str(mistake)
    return CORRECT
