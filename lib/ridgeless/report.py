"""Notebook output: assertions that print their claim, and tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["Table", "check", "check_close", "table"]


def check(claim: str, condition: object) -> None:
    """Print the claim with a tick if the condition is true, or else raise ``AssertionError``.

    The condition may be a proof, or an array or list whose entries must all be true.

    >>> check("Every square is positive", np.arange(1, 4) ** 2 > 0)
    ✓ Every square is positive
    """
    entries = np.array(list(condition) if isinstance(condition, Iterator) else condition)
    if entries.size == 0:
        raise ValueError(f"condition is empty for the claim: {claim}")
    if not all(entries.flat):
        raise AssertionError(f"This does not hold: {claim}")
    print(f"✓ {claim}")


def check_close(
    claim: str, actual: ArrayLike, expected: ArrayLike, *, rtol: float = 1e-7, atol: float = 0
) -> None:
    """Check that two numbers or arrays agree, as ``numpy.testing.assert_allclose`` does.

    >>> check_close("Tenths add up", 0.1 + 0.2, 0.3)
    ✓ Tenths add up
    """
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    np.testing.assert_allclose(actual, expected, rtol, atol, equal_nan=False, err_msg=claim)
    check(claim, np.isclose(actual, expected, rtol, atol))


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of text under a header, which display as a table."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]  #: The columns to align on the right.

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        justifiers = [str.rjust if numeric else str.ljust for numeric in self.numeric]
        return "\n".join(
            "  ".join(
                justify(text, w) for justify, text, w in zip(justifiers, line, widths, strict=True)
            ).rstrip()
            for line in lines
        )

    def _repr_markdown_(self) -> str:
        delimiter_row = ["--:" if numeric else ":--" for numeric in self.numeric]
        return "\n".join(
            "| " + " | ".join(text.replace("\n", " ").replace("|", r"\|") for text in line) + " |"
            for line in [self.header, delimiter_row, *self.rows]
        )


def table(
    header: Sequence[str], rows: Iterable[Iterable[Any]], formats: str | Sequence[str] = ".3g"
) -> Table:
    """Make a table. Text in it is Markdown, and so may hold ``$...$`` formulas.

    Parameters
    ----------
    header : sequence of str
        The name of each column.
    rows : iterable
        One value for each column, in each row. ``None`` is shown as a dash.
    formats : str or sequence of str
        A format specification for the floats, such as ``".2f"``, or one for each column.
        Integers are written out in full.

    Examples
    --------
    >>> table(["rows", "variance"], [(n, 20 / n) for n in (3, 1000)], ".2f")
     rows  variance
        3      6.67
    1,000      0.02
    """
    values = [list(row) for row in rows]
    specs = [formats] * len(header) if isinstance(formats, str) else list(formats)
    for name, line in [("formats", specs), *((f"row {i}", r) for i, r in enumerate(values, 1))]:
        if len(line) != len(header):
            raise ValueError(f"{name} has {len(line)} entries, and the header {len(header)}")
    return Table(
        list(header),
        [list(map(_format_cell, row, specs, strict=True)) for row in values],
        [any(isinstance(row[j], Real) for row in values) for j in range(len(header))],
    )


def _format_cell(value: object, spec: str) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}".replace("-", "−")
    if isinstance(value, float | np.floating):
        return format(value, spec).replace("inf", "∞").replace("-", "−")
    return str(value).replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")
