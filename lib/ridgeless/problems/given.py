"""The data of a problem, shown as a student would write it."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ridgeless.problems import lazy_sympy as sp

MAX_AXIS_LENGTH = 6  # entries along one side of an array
MAX_LINE_LENGTH = 36  # characters that fit across a phone


class Given(SimpleNamespace):
    """A problem's data, as attributes."""

    def __repr__(self) -> str:
        return f"Given({', '.join(vars(self))})"

    def _repr_latex_(self) -> str:
        rows = (_format_row(name, value) for name, value in vars(self).items())
        return r"$$\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$$"


def _format_row(name: str, value: Any) -> str:
    """Rows start at the left, so that one long name does not push all the values aside."""
    tex = _to_latex(value)
    is_long_list = tex.startswith("(") and "\\" not in tex and len(name + tex) > MAX_LINE_LENGTH
    return r"&\mathtt{" + name.replace("_", r"\_") + "} = " + r"\\ &\quad " * is_long_list + tex


def _to_latex(value: Any) -> str:
    if sp.is_instance(value, "Basic", "MatrixBase"):
        return str(sp.latex(value))
    if isinstance(value, tuple):
        return "(" + ", ".join(map(_to_latex, value)) + ")"
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        return rf"\text{{a {type(value).__name__}}}"
    if array.ndim == 0:
        return f"{value:.10g}"
    has_short_decimals = np.allclose(array, array.round(4), rtol=1e-12, atol=0)
    if array.ndim > 2 or max(array.shape) > MAX_AXIS_LENGTH or not has_short_decimals:
        return r" \times ".join(map(str, array.shape)) + r"\text{ numbers}"
    if array.ndim == 1:
        return _to_latex(tuple(array))
    rows = (" & ".join(map(_to_latex, row)) for row in array)
    return r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
