"""All that is known about one student's submission: a row of grades.csv."""

from collections import defaultdict
from dataclasses import dataclass, field

from ridgeless.problems.seeding import normalise_id
from ridgeless.teaching.handout.source import Assignment, Slot
from ridgeless.teaching.lms.download import File
from ridgeless.teaching.lms.roster import Student
from ridgeless.teaching.lms.senders import Submission
from ridgeless.teaching.scoring.judge import Verdict
from ridgeless.teaching.scoring.work import Work
from ridgeless.teaching.status import NotGraded, Status

TOTAL, TYPED_ID = "score", ""  # Items of a ruling, beside cells and problems.


@dataclass
class Result:
    verdicts: dict[str, list[Verdict]]  # By test: one for each answer that it hands in.
    errors: list[dict[str, str]]  # From the cells that failed when they were run.


@dataclass
class Record:
    submission: Submission
    notebook: File | None = None  # The file to mark, for as long as it can be marked.
    flag: Status | None = None
    notes: list[str] = field(default_factory=list)
    private_notes: list[str] = field(default_factory=list)  # Kept off the feedback page.
    typed_id: str | None = None
    marked_as: str | None = None  # The ID whose numbers the tests use.
    result: Result | None = None
    code: dict[str, list[int]] = field(default_factory=dict)  # Their cells, by test.
    work: dict[str, Work] = field(default_factory=dict)  # Written answers, by question.
    written_marks: dict[str, float | None] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    # By cell, by problem, or TOTAL. None holds the mark, since the work has changed.
    overrides: dict[str, float | None] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)  # Of the work, by item of a ruling.
    has_personal_ruling: bool = False  # As opposed to one for the student's group.
    penalty: float = 0.0

    @property
    def student(self) -> Student:
        return self.submission.student

    @property
    def owner(self) -> str:
        """The group that handed in the work, or else the student's ID."""
        return self.submission.group or self.student.id

    def has_name(self, name: str) -> bool:
        """Whether a ruling's ``name`` is one of this student's, with a roster or without."""
        names = filter(None, [self.student.id, *self.student.known_as, self.submission.group])
        return normalise_id(name) in map(normalise_id, names)

    def refuse_submission(self, reason: NotGraded) -> None:
        """Give this submission no score."""
        self.notebook, self.flag = None, reason.status
        self.notes.append(str(reason))

    def get_mark(self, slot: Slot) -> float | None:
        """The mark for one test or written answer, or None if it has none yet."""
        if slot.name in self.overrides:
            return self.overrides[slot.name]
        if slot.is_manual or self.result is None:
            return self.written_marks.get(slot.name)
        shares = [verdict.share for verdict in self.result.verdicts[slot.name]]
        return None if (share := _sum_marks(shares)) is None else slot.points * share / len(shares)

    def sum_marks(self, slots: list[Slot]) -> float | None:
        """The sum of the marks, or None unless all are in."""
        return _sum_marks(list(map(self.get_mark, slots))) if self.result or slots else None

    def get_problem_marks(self, assignment: Assignment) -> dict[str, float | None]:
        problems = assignment.problems.items()
        return {name: self.overrides.get(name, self.sum_marks(slots)) for name, slots in problems}

    def get_score(self, assignment: Assignment) -> float | None:
        earned = _sum_marks(list(self.get_problem_marks(assignment).values()))
        return self.overrides.get(TOTAL, None if earned is None else max(earned - self.penalty, 0))

    def get_status(self, assignment: Assignment) -> Status:
        if self.flag or self.get_score(assignment) is not None:
            return self.flag or Status.GRADED
        is_held = self._list_held_tests(assignment) or None in self.overrides.values()
        return Status.HELD if is_held else Status.UNMARKED

    def format_notes(self, assignment: Assignment) -> str:
        """With one note for all the tests that have the same."""
        tests, waiting = defaultdict(list), self._list_held_tests(assignment)
        for name, verdicts in self.result.verdicts.items() if self.result else ():
            for verdict in verdicts:
                if verdict.note and (verdict.share is not None or name in waiting):
                    tests["held, as " * (verdict.share is None) + verdict.note].append(name)
        found = [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in tests.items()]
        return "; ".join(self.notes + found + self.private_notes)

    def _list_held_tests(self, assignment: Assignment) -> set[str]:
        """The tests that wait for a ruling."""
        tests = [
            slot for slot in assignment.tests if not {slot.problem, TOTAL} & self.overrides.keys()
        ]
        return {slot.name for slot in tests if self.result and self.get_mark(slot) is None}


def _sum_marks(marks: list[float | None]) -> float | None:
    known = [mark for mark in marks if mark is not None]
    return sum(known) if len(known) == len(marks) else None
