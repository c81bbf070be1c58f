"""The result of a proof attempt, and its text and Markdown rendering."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from sympy import Expr

from ridgeless.report import table

from .printing import (
    LATEX,
    PLAIN_TEXT,
    Phrase,
    build_equation,
    estimate_width,
    format_inline_math,
    format_markdown,
)
from .typed import Size

PAGE_WIDTH = 28  # ems for a formula and its reason; with the gap, this fits a 620 px column


class Line(NamedTuple):
    """A line of a proof: a prefix, a sum, and the justification of the step."""

    prefix: Phrase
    summands: tuple[Expr, ...] | None = None
    reason: Phrase = ()


EQUALS: Phrase = (" = ",)


class Counterexample(dict[Expr, Expr]):
    """A value for each symbol, at which the sides of a claim evaluate to ``left`` and ``right``."""

    def __init__(self, values: Mapping[Expr, Expr], left: Expr, right: Expr) -> None:
        super().__init__(values)
        self.left, self.right = left, right

    def __bool__(self) -> bool:
        return True

    def describe(self) -> str:
        """The values on one line, in plain text."""
        return ", ".join(map(PLAIN_TEXT.format_phrase, self._list_assignments()))

    def _list_assignments(self) -> list[Phrase]:
        """Return an equation for each symbol. Sizes are omitted if there is a matrix."""
        sizes = [x for x in self if isinstance(x, Size) and any(y.is_Matrix for y in self)]
        return [
            build_equation(symbol, value) for symbol, value in self.items() if symbol not in sizes
        ]

    def iter_lines(self) -> Iterator[Line]:
        row: Phrase = ()
        for assignment in self._list_assignments():
            if row and estimate_width(LATEX.format_phrase(row + assignment)) > PAGE_WIDTH - 4:
                yield Line((*row, ","))
                row = ()
            row += (", ", *assignment) if row else assignment
        if row:
            yield Line(row)
        yield Line(("left side", " = "), (self.left,))
        yield Line(("right side", " = "), (self.right,))


@dataclass(frozen=True, repr=False)
class Proof:
    """The verdict on a claim, which displays its steps in a notebook. It is truthy if proved.

    Attributes
    ----------
    verdict : str
        ``"proved"``, ``"refuted"`` or ``"undecided"``.
    """

    verdict: Literal["proved", "refuted", "undecided"]
    lines: tuple[Line, ...]
    _find_counterexample: Callable[[], Counterexample | None] | None = None

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    @cached_property
    def counterexample(self) -> Counterexample | None:
        """For a refuted claim, small exact values that satisfy the assumptions. Otherwise None."""
        return self._find_counterexample() if self._find_counterexample else None

    def _list_lines(self) -> list[Line]:
        return [*(self.counterexample.iter_lines() if self.counterexample else []), *self.lines]

    def __repr__(self) -> str:
        rows = [f"{self.verdict.capitalize()}:"]
        for prefix, summands, reason in self._list_lines():
            formula = "" if summands is None else " ".join(PLAIN_TEXT.format_summands(summands))
            justification = f"    [{PLAIN_TEXT.format_phrase(reason)}]" if reason else ""
            rows.append(f"{PLAIN_TEXT.format_phrase(prefix) or '   '}{formula}{justification}")
        return "\n".join(rows)

    def _repr_markdown_(self) -> str:
        """Render a table, so that a long step wraps and its reason stays visible."""
        rows = []
        for prefix, summands, reason in self._list_lines():
            terms = (
                [] if summands is None else map(format_inline_math, LATEX.format_summands(summands))
            )
            rows.append([" ".join([format_markdown(prefix), *terms]), format_markdown(reason)])
        tick = "✓ " if self else ""
        return table([tick + self.verdict.capitalize(), "Why"], rows)._repr_markdown_()


def describe_shapes(left: tuple, right: tuple) -> tuple[Line, ...]:
    """Return the lines that state the shape of each side of an equation."""
    return tuple(
        Line((f"the {side} side is ", shape[0], " by ", shape[1]))
        for side, shape in (("left", left), ("right", right))
    )
