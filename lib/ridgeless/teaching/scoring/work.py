"""The written answers of a class, as ``grade`` leaves them for the sheet and the marking page."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ridgeless.teaching.files import hash_values, write_text

INDEX = Path(".ridgeless", "work.json")


@dataclass(frozen=True)
class Question:
    name: str  #: Its nbgrader ID.
    problem: str  #: Such as "Problem 2".
    points: float
    asked: list[dict[str, Any]]  #: The notebook cells that set the problem and ask the question.
    model: list[dict[str, Any]]  #: The cells of the model answer, with its mark scheme.


@dataclass(frozen=True)
class Work:
    """One student's answer to one question. Paths are within the output directory."""

    key: str  #: Of its row in written.csv.
    question: str
    student: str
    name: str
    text: str  #: What the sheet shows.
    notebook: str
    cells: list[int] = field(default_factory=list)  #: Where in the notebook the answer is.
    elsewhere: list[int] = field(default_factory=list)  #: Other cells that may hold it.
    files: dict[str, str] = field(default_factory=dict)  #: The student's other files, by name.

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to look at, so that it counts 0 unless it is given a mark."""
        return not (self.cells or self.elsewhere or self.files)


def save_work(out: Path, questions: list[Question], work: list[Work]) -> None:
    index = {"questions": list(map(asdict, questions)), "work": list(map(asdict, work))}
    write_text(out / INDEX, json.dumps(index))


def load_work(out: Path) -> tuple[list[Question], list[Work]]:
    index = json.loads((out / INDEX).read_bytes())
    return [Question(**q) for q in index["questions"]], [Work(**w) for w in index["work"]]


def make_row_key(sender: str, question: str, answer: str) -> str:
    """Return the key of an answer's row. Sheets already in use depend on this formula."""
    return "k" + hash_values(sender, question, answer.split())


def hash_work(*values: object) -> str:
    """Return a digest for rulings.csv, which a spreadsheet cannot mistake for a number."""
    return "w" + hash_values(*values)[:10]
