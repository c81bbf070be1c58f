"""Matrix symbols with assumptions, random vectors and expectations.

An assumption is part of its symbol's type or arguments. So another matrix with the same name does
not inherit it, and ``subs`` also substitutes into a covariance.
"""

import sympy
from sympy import Basic, Expr, MatrixExpr
from sympy.core.symbol import Str

from .typed import Number, Size, TypedSymbol, UnevaluatedMatrix, get_shape

n, p = (Size(name, positive=True, integer=True) for name in "np")


class Symmetric(TypedSymbol):
    """A matrix that equals its transpose."""


class Semidefinite(Symmetric):
    """A symmetric matrix with no negative eigenvalue."""


class Definite(Semidefinite):
    """A symmetric matrix whose eigenvalues are all positive."""


class Wide(TypedSymbol):
    """A matrix with full row rank."""


class Tall(TypedSymbol):
    """A matrix with full column rank."""


class Gram(Definite):
    """The matrix X Xᵀ of the wide design."""


WIDE_X, TALL_X, G = Wide("X", n, p), Tall("X", n, p), Gram("G", n, n)


class RandomVector(TypedSymbol):
    """A random column vector, independent of every other one."""

    def __new__(cls, name: str | Str, mean: MatrixExpr, cov: MatrixExpr) -> RandomVector:
        return Basic.__new__(cls, Str(str(name)), mean, cov)

    @property
    def mean(self) -> MatrixExpr:
        return self.args[1]

    @property
    def cov(self) -> MatrixExpr:
        return self.args[2]

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.mean.shape


class Expected:
    """The expectation of ``args[0]`` over the random vectors ``args[1:]``, or over all."""

    args: tuple[Expr, ...]

    def _latex(self, printer: sympy.printing.printer.Printer) -> str:
        operand, *over = map(printer._print, self.args)
        return rf"\mathbb{{E}}_{{{', '.join(over)}}}\left[{operand}\right]"


class ExpectedScalar(Expected, Number):
    """The expectation of a scalar or of a 1×1 matrix."""


class ExpectedMatrix(Expected, UnevaluatedMatrix):
    """The expectation of a matrix."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].shape


def build_expectation(expr: Expr, *over: RandomVector) -> Expr:
    """Build the unevaluated expectation of ``expr``."""
    return (ExpectedScalar if get_shape(expr) == (1, 1) else ExpectedMatrix)(expr, *over)
