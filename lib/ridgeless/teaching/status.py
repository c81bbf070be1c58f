"""The statuses of a submission."""

from enum import StrEnum


class Status(StrEnum):
    """The ``status`` column of grades.csv."""

    GRADED = "graded"
    UNMARKED = "awaiting written marks"
    HELD = "held"
    # Marked, and the typed ID needs a look.
    BLANK_ID = "blank ID"
    OTHERS_ID = "someone else's ID"
    SHARED_ID = "shared ID"
    UNKNOWN_ID = "ID not on roster"
    # Not marked.
    MISSING = "missing"
    UNMATCHED = "matches no one"
    SEVERAL = "several files"
    NO_NOTEBOOK = "no notebook"
    TOO_LARGE = "too large"
    UNREADABLE = "unreadable"
    WRONG_NOTEBOOK = "wrong notebook"


class NotGraded(Exception):
    """A submission gets no score. The message says why."""

    def __init__(self, status: Status, reason: str):
        super().__init__(reason)
        self.status = status
