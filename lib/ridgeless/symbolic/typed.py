"""Unevaluated matrix expressions.

sympy simplifies on construction, and turns ``A.I * A`` into I whether or not A is invertible. These
subclasses do not, so the prover can validate every inverse.
"""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, cmp_to_key, wraps
from typing import Any

import sympy
from sympy import Basic, Expr, MatrixExpr, MatrixSymbol


class Size(sympy.Symbol):
    """A symbolic row count or column count of a model."""


class Number(Expr):
    """A scalar-valued function of matrices, which is not cancelled against its reciprocal."""

    is_commutative = True

    @property
    def I(self) -> Expr:  # noqa: E743
        return Scalar(build_power(as_matrix(self), -1))

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self.I**-exponent if exponent.is_Integer and exponent < 0 else None


class Scalar(Number):
    """A 1×1 matrix as a scalar."""

    def _latex(self, printer: sympy.printing.printer.Printer) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"


class Trace(Number, sympy.Trace):
    pass


def as_matrix(expr: Expr) -> Expr:
    """Convert a scalar to a 1×1 matrix; return a matrix unchanged."""
    if isinstance(expr, Scalar):
        return expr.args[0]
    return expr if expr.is_Matrix else build_product(expr, sympy.Identity(1))


def get_shape(expr: Expr) -> tuple[Expr, Expr]:
    """Return the shape of ``expr``, which is (1, 1) for a scalar."""
    return getattr(expr, "shape", (1, 1))


def has_matrix(expr: Basic) -> bool:
    """A faster equivalent of ``expr.has(MatrixExpr)``."""
    return isinstance(expr, MatrixExpr) or any(map(has_matrix, expr.args))


def is_inverse(expr: Expr) -> bool:
    """Whether ``expr`` is a negative power."""
    return isinstance(expr, sympy.Pow | sympy.MatPow) and bool(expr.exp.is_negative)


def build_sum(*terms: Expr) -> Expr:
    """Build the unevaluated sum of ``terms``, in order. A scalar may be added to a 1×1 matrix."""
    terms = tuple(term for term in terms if term != 0)
    if len(terms) == 1 or not any(term.is_Matrix for term in terms):
        return sympy.Add(*terms)
    return TypedAdd(*_flatten_operands(map(as_matrix, terms), sympy.MatAdd))


def build_product(*factors: Expr) -> Expr:
    """Build the unevaluated product of ``factors``, in order."""
    factors = tuple(factor for factor in _flatten_operands(factors, sympy.MatMul) if factor != 1)
    if len(factors) > 1 and any(factor.is_Matrix for factor in factors):
        return TypedMul(*sorted(factors, key=lambda factor: factor.is_Matrix))
    return sympy.Mul(*factors, evaluate=False)


def build_power(base: Expr, exponent: Expr | int) -> Expr:
    if exponent == 1:
        return base
    if not base.is_Matrix:
        return sympy.Pow(base, exponent, evaluate=False)
    if isinstance(base, sympy.Inverse) and sympy.S(exponent).is_positive:
        return TypedPow(base.base, -exponent)
    return TypedInverse(base) if exponent == -1 else TypedPow(base, exponent)


def build_transpose(expr: Expr) -> Expr:
    if isinstance(expr, sympy.Transpose):
        return expr.arg
    return TypedTranspose(expr) if expr.is_Matrix else expr


def _flatten_operands(operands: Iterable[Expr], operation: type[Expr]) -> list[Expr]:
    return [
        arg
        for operand in operands
        for arg in (operand.args if isinstance(operand, operation) else [operand])
    ]


def _multiply_operands(left: Expr, right: Expr) -> Expr:
    """Build the product. If the inner dimensions differ, treat a 1×1 operand as a scalar."""
    if left.is_Matrix and right.is_Matrix and left.cols != right.rows:
        left, right = (Scalar(x) if x.shape == (1, 1) else x for x in (left, right))
    return build_product(left, right)


def _make_operator(operation: Callable[[Expr, Expr], Expr]) -> Callable[[Expr, object], Expr]:
    def apply_operator(self: Expr, other: object) -> Expr:
        try:
            return operation(self, sympy.sympify(other, strict=True))
        except sympy.SympifyError:
            return NotImplemented

    return apply_operator


class UnevaluatedMatrix(MatrixExpr):
    """A matrix expression whose arithmetic operators do not simplify their result."""

    _op_priority = 12.0  # above sympy's, so that these operators apply in a mixed expression

    __add__ = _make_operator(build_sum)
    __radd__ = _make_operator(lambda self, other: build_sum(other, self))
    __sub__ = _make_operator(lambda self, other: build_sum(self, -other))
    __rsub__ = _make_operator(lambda self, other: build_sum(other, -self))
    __mul__ = __matmul__ = _make_operator(_multiply_operands)
    __rmul__ = __rmatmul__ = _make_operator(lambda self, other: _multiply_operands(other, self))
    __truediv__ = _make_operator(lambda self, other: _multiply_operands(self, other**-1))
    __rtruediv__ = _make_operator(lambda self, other: _multiply_operands(other, self**-1))
    __pow__ = _make_operator(build_power)

    def __neg__(self) -> Expr:
        return build_product(sympy.S.NegativeOne, self)

    def _eval_inverse(self) -> Expr:
        return TypedInverse(self)

    def _eval_transpose(self) -> Expr:
        return build_transpose(self)


class TypedSymbol(UnevaluatedMatrix, MatrixSymbol):
    """A deterministic real matrix with no assumptions.

    sympy's printers dispatch on a class's name, and would take "Matrix" for an explicit one.
    """


class Operation(UnevaluatedMatrix):
    """A sum, product, power or transpose."""

    @cached_property
    def shape(self) -> tuple[Expr, Expr]:
        """Cached, because sympy takes time exponential in the nesting depth."""
        return self._to_base_class().shape

    def _to_base_class(self) -> MatrixExpr:
        return Basic.__new__(type(self).__bases__[-1], *self.args)

    def doit(self, **hints: Any) -> Expr:
        """Evaluate the expression if it contains no ``MatrixSymbol``."""
        return self if self.has(MatrixSymbol) else self._to_base_class().doit(**hints)

    def expand(self, *_: Any, **__: Any) -> Expr:
        """Do nothing: :meth:`Model.simplify` expands, and validates each cancellation."""
        return self

    _eval_expand_mul = expand


class TypedAdd(Operation, sympy.MatAdd):
    def _hashable_content(self) -> tuple[Expr, ...]:
        """A + B equals B + A, although each prints in its input order."""
        return self._sorted_args

    @cached_property
    def _sorted_args(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.args, key=cmp_to_key(Basic.compare)))


class TypedMul(Operation, sympy.MatMul):
    pass


class TypedPow(Operation, sympy.MatPow):
    pass


class TypedInverse(Operation, sympy.Inverse):
    pass


class TypedTranspose(Operation, sympy.Transpose):
    pass


@cache
def install_constructor_hooks() -> None:
    """Patch five sympy classes to construct our subclass when an argument contains a model size.

    Otherwise sympy would cancel ``A.I * A`` for ``A = MatrixSymbol("A", m.p, m.p)``, and it has no
    other hook to prevent that. Call this before a :class:`Size` is used.
    """
    for subclass in TypedSymbol, TypedMul, TypedPow, TypedInverse, Trace:
        _patch_constructor(subclass)


def _patch_constructor(subclass: type) -> None:
    base: Any = subclass.__bases__[-1]
    construct = base.__new__

    @wraps(construct)
    def construct_typed(cls: type, *args: Any, **options: Any) -> MatrixExpr:
        result = construct(cls, *args, **options)
        if type(result) is base and any(map(_has_model_size, result.args)):
            return Basic.__new__(subclass, *result.args)
        return result

    base.__new__ = staticmethod(construct_typed)


def _has_model_size(expr: Basic) -> bool:
    if type(expr) in _PATCHED_TYPES:  # with a model's size, it would be one of our subclasses
        return False
    return isinstance(expr, UnevaluatedMatrix | Size) or any(map(_has_model_size, expr.args))


_PATCHED_TYPES = {MatrixSymbol, sympy.MatMul, sympy.MatPow, sympy.Inverse, sympy.Trace}
