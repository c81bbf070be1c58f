"""Values as HTML for the printed page: in full, or not at all."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import sympy
from markupsafe import Markup, escape

from ridgeless.teaching.reports.render import render_formula

MAX_LENGTH = 600  # Characters in a value, or in a problem's. Nobody would copy more from paper.
MAX_WIDTH = 56  # Characters across a matrix or a formula, neither of which can wrap.
DIGITS = 12  # Enough for a number such as 0.1 + 0.2, whose other digits are rounding error.

COLLECTIONS = (list, tuple, range, Mapping)


class Unprintable(Exception):
    """The value is too large for paper, or has no written form."""


@dataclass(frozen=True)
class RenderedValue:
    description: str  # Such as "10 × 20".
    html: Markup | None = None  # None if it cannot be printed.


def render_value(value: Any, digits: int | None = None) -> RenderedValue:
    """The value with all its digits, or rounded to ``digits`` significant ones."""
    try:
        html = _render_html(value, digits)
    except Unprintable:
        return RenderedValue(_describe_value(value))
    if isinstance(value, sympy.Symbol):
        html = "the symbol " + html
    return RenderedValue(
        _describe_value(value), html if get_text_length(html) <= MAX_LENGTH else None
    )


def get_text_length(html: Markup) -> int:
    return len(html.striptags())


def _describe_value(value: Any) -> str:
    shape = (len(value),) if isinstance(value, COLLECTIONS) else getattr(value, "shape", ())
    if isinstance(shape, tuple) and shape:
        return " × ".join(map(str, shape)) + " entries" * (len(shape) == 1)
    return "function" if callable(value) else type(value).__name__


def _render_html(value: Any, digits: int | None) -> Markup:
    if isinstance(value, np.ndarray | sympy.MatrixBase):
        return _render_array(np.asarray(value), digits)
    if isinstance(value, COLLECTIONS) and len(value) > MAX_LENGTH:
        raise Unprintable
    if isinstance(value, Mapping):
        pairs = (_join_values(": ", pair, digits) for pair in value.items())
        return "{" + Markup(", ").join(pairs) + "}"
    if isinstance(value, COLLECTIONS):
        return "(" + _join_values(", ", value, digits) + ")"
    if isinstance(value, Number | np.bool_):
        return escape(_format_number(value, digits).replace("-", "−"))
    if isinstance(value, sympy.Basic):
        formula = render_formula(sympy.latex(value))
        return (
            formula
            if get_text_length(formula) <= MAX_WIDTH
            else Markup("<code>{}</code>").format(value)
        )
    if isinstance(value, str):
        return escape(f"“{value}”")
    raise Unprintable


def _join_values(separator: str, values: Iterable[Any], digits: int | None) -> Markup:
    return Markup(separator).join(_render_html(value, digits) for value in values)


def _format_number(value: Any, digits: int | None) -> str:
    if not isinstance(value, float | np.floating | sympy.Float):
        return str(value)
    text = f"{float(value) + 0.0:.{digits or DIGITS}g}"  # Adding zero turns -0 into 0.
    is_exact = math.isclose(float(text), value, rel_tol=1e-15)
    # str gives the fewest digits from which the very same number is read back.
    return text if digits or is_exact else str(value).removesuffix(".0")


def _render_array(array: np.ndarray, digits: int | None) -> Markup:
    if array.size > MAX_LENGTH:
        raise Unprintable
    if array.ndim != 2:
        return _render_html(list(array) if array.ndim else array[()], digits)
    rows = [[_render_html(entry, digits) for entry in row] for row in array]
    width = sum(2 + max(map(get_text_length, column)) for column in zip(*rows, strict=True))
    if width > MAX_WIDTH:
        lines = (f"<p>row {i}: ({', '.join(row)})</p>" for i, row in enumerate(rows, 1))
        return Markup(f'<div class="wide">{"".join(lines)}</div>')
    lines = (f"<tr><td>{'<td>'.join(row)}" for row in rows)
    return Markup(f'<table class="matrix">{"".join(lines)}</table>')
