"""The problems as the handout states them, laid out for paper."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from ridgeless.teaching.execution.names import find_names
from ridgeless.teaching.handout.markers import CODE_STUB, TEXT_STUB
from ridgeless.teaching.handout.source import Assignment, Role, Slot
from ridgeless.teaching.printable.numbers import Numbers
from ridgeless.teaching.reports.render import render_cell
from ridgeless.teaching.tables import format_number

NOTEBOOK_HELP = re.compile(r"^[#* ]*How to use this notebook.*", re.MULTILINE | re.DOTALL)
HINT = re.compile(r"<details[^>]*>\s*(?:<summary>(.*?)</summary>)?(.*?)</details>", re.DOTALL)
PART_OR_HINT = re.compile(rf"^\**(\([a-z]\))|{HINT.pattern}", re.MULTILINE | re.DOTALL)
#: A line that opens with a label such as ``*Numpy, medium.*``
COMPUTER = re.compile(r"^\*[^*\n]*\b(numpy|sympy|python)\b[^*\n]*\*", re.MULTILINE | re.IGNORECASE)
PENCIL = re.compile(r"^\*Pencil\b", re.MULTILINE)


@dataclass
class Statement:
    """A problem, or with no ``number`` the cells before the first."""

    number: int | None
    points: float
    cells: list[Markup]
    hints: list[tuple[str, Markup]]  # Each with its part, such as "(a)".
    states_points: bool
    needs_computer: bool
    is_for_pencil: bool  # In part, at least.


def build_statements(assignment: Assignment, class_numbers: list[Numbers]) -> list[Statement]:
    groups = groupby(assignment.assigned, lambda slot: slot.number)
    return [_build_statement(number, list(slots), class_numbers) for number, slots in groups]


def _build_statement(
    number: int | None, slots: list[Slot], class_numbers: list[Numbers]
) -> Statement:
    texts = [slot for slot in slots if slot.handout.cell_type == "markdown"]
    points = sum(slot.points for slot in slots)
    stated = rf"(?<![\d.]){re.escape(format_number(points))} (point|mark)"
    return Statement(
        number,
        points,
        cells=[html for slot in slots if (html := _render_slot(slot))],
        hints=list(_iter_hints(texts)),
        states_points=bool(re.search(stated, slots[0].handout.source)),
        needs_computer=_needs_computer(number, slots, class_numbers),
        is_for_pencil=any(PENCIL.search(slot.handout.source) for slot in texts),
    )


def _render_slot(slot: Slot) -> Markup | None:
    """A cell as it is printed, if it is."""
    cell = slot.handout
    if cell.is_code:
        return render_cell(dict(cell.raw)) if _is_worth_printing(slot) else None
    source = HINT.sub("", NOTEBOOK_HELP.sub("", cell.source)).replace(TEXT_STUB, "")
    is_text = cell.cell_type == "markdown" and source.strip()
    return render_cell({**cell.raw, "source": source}) if is_text else None


def _iter_hints(texts: list[Slot]) -> Iterator[tuple[str, Markup]]:
    """Yield each ``<details>`` element, with the letter of its part if that is unambiguous."""
    part, parts = "", []
    for slot in texts:
        for found in PART_OR_HINT.finditer(NOTEBOOK_HELP.sub("", slot.handout.source)):
            letter, summary, hint = found.groups("")
            if letter:
                parts.append(letter)
                continue
            if parts:
                part, parts = parts[0] if len(parts) == 1 else "", []
            source = hint if "hint" in summary.lower() else f"{summary}\n\n{hint}"
            yield part, render_cell({**slot.handout.raw, "source": source})


def _is_worth_printing(slot: Slot) -> bool:
    """Whether a code cell says more than the page of numbers does."""
    if slot.is_answer:
        return slot.handout.text != CODE_STUB
    is_set_up = slot.number is None or ".given(" in slot.handout.source
    return slot.role is not Role.TEST and not is_set_up


def _needs_computer(number: int | None, slots: list[Slot], class_numbers: list[Numbers]) -> bool:
    """Whether it says so, asks for a function, or uses something that cannot be printed."""
    if any(COMPUTER.search(s.handout.source) for s in slots if not s.handout.is_code):
        return True
    answers = [slot for slot in slots if slot.is_answer and slot.handout.is_code]
    if any(re.search(r"^def ", slot.handout.source, re.MULTILINE) for slot in answers):
        return True
    if any(k.arg == "cases" for slot in slots for c in slot.calls for k in c.node.keywords):
        return True
    used = {name for slot in answers for name in find_names(slot.solution.source).used}
    return any(
        not shown.html and (name in used if section is None else section == number)
        for numbers in class_numbers
        for section, values in numbers.items()
        for name, shown in values
    )
