"""Proofs at one small size, in which every entry of every matrix is a symbol."""

import random
from collections.abc import Iterator
from functools import partial

import sympy
from sympy import Expr, ImmutableMatrix
from sympy.polys.rings import PolyElement

from .examples import GENERIC_ENTRIES, SIMPLE_ENTRIES, sample_scalar
from .inputs import as_expression, check_names, enforce_timeout
from .printing import LATEX, estimate_width
from .proof import EQUALS, Counterexample, Line, Proof, describe_shapes
from .typed import has_matrix

MAX_ROW_WIDTH, MAX_ROWS = 22, 3  # ems in one row of a formula, and rows in a formula
MAX_DISPLAYED_OPERATIONS = 400  # a formula with more operations is summarised without measuring it


def symbolic_matrix(
    name: str, rows: int, cols: int = 1, *, symmetric: bool = False
) -> ImmutableMatrix:
    """A matrix of real symbols: ``b_11``, ``b_12`` and so on, or ``b_1``, ``b_2`` in a column.

    With ``symmetric``, entries (i, j) and (j, i) are the same symbol.
    """
    for label, size in (("rows", rows), ("cols", cols)):
        if size not in range(1, 10):
            raise ValueError(f"{label} must be an integer from 1 to 9, not {size!r}")
    if symmetric and rows != cols:
        raise ValueError(f"symmetric needs a square matrix, not {rows}×{cols}")

    def make_entry(i: int, j: int) -> Expr:
        i, j = sorted((i, j)) if symmetric else (i, j)
        return sympy.Symbol(f"{name}_{i + 1}{j + 1 if cols > 1 else ''}", real=True)

    return ImmutableMatrix(rows, cols, make_entry)


@enforce_timeout("use smaller matrices or fewer symbols, or Model.prove")
def prove_entrywise(lhs: Expr, rhs: Expr) -> Proof:
    """Derive ``lhs = rhs`` by expanding each entry of both sides, or find a counterexample.

    The sides are explicit sympy matrices or numbers, with symbols in them. A proof holds at
    this size, for all values of the symbols at which no denominator is zero. A 1×1 matrix
    counts as a number, and 0 stands for a zero matrix of any shape. A claim that would take over
    3 seconds raises ValueError.

    Examples
    --------
    >>> A, B = symbolic_matrix("a", 2, 2), symbolic_matrix("b", 2, 2)
    >>> prove_entrywise((A * B).trace(), (B * A).trace()).verdict
    'proved'
    >>> prove_entrywise(A * B, B * A).verdict
    'refuted'
    """
    left, right = _as_explicit_matrix(lhs, "lhs"), _as_explicit_matrix(rhs, "rhs")
    check_names(left, right)
    left = 0 * right if lhs == 0 else left
    right = 0 * left if rhs == 0 else right
    if left.shape != right.shape:
        return Proof("refuted", describe_shapes(left.shape, right.shape))
    if counterexample := _find_counterexample(left, right, GENERIC_ENTRIES, 2):
        return Proof(
            "refuted",
            (),
            lambda: _find_counterexample(left, right, SIMPLE_ENTRIES, 30) or counterexample,
        )

    power_atoms = sympy.Tuple(left, right).atoms(sympy.Pow)
    divisors = [atom.base for atom in power_atoms if atom.exp.is_negative]
    fraction = _as_fractions([*left, *right, *divisors])
    for divisor in divisors:
        if not fraction[divisor][0].as_expr():
            raise ValueError(f"lhs or rhs divides by {divisor}, which is zero")

    def format_heading(k: int, suffix: str) -> list[Line]:
        i, j = divmod(k, left.cols)
        return [Line((f"entry ({i + 1}, {j + 1}){suffix}",))] if len(left) > 1 else []

    for k, (left_entry, right_entry) in enumerate(zip(left, right, strict=True)):
        (a, b), (c, d) = fraction[left_entry], fraction[right_entry]
        if (residual := a - c if b == d else a * d - c * b) and residual.as_expr() != 0:
            if counterexample := _find_counterexample(left, right, SIMPLE_ENTRIES, 30):
                return Proof("refuted", (), lambda: counterexample)
            note = Line(("the sides do not multiply out alike, but agreed on every example",))
            return Proof("undecided", (*format_heading(k, ":"), note))

    k = next((k for k in range(len(left)) if left[k] != right[k]), 0)
    steps = _format_steps(left[k], right[k], *fraction[left[k]])
    return Proof("proved", (*format_heading(k, ", and likewise the rest:"), *steps))


def _find_counterexample(
    left: ImmutableMatrix, right: ImmutableMatrix, entry_pool: list[int], max_attempts: int
) -> Counterexample | None:
    """Search for values of the symbols at which both sides are defined and differ."""
    symbols = sorted(sympy.Tuple(left, right).free_symbols, key=str)
    sample = partial(sample_scalar, random.Random(0), options=entry_pool)
    for _ in range(max_attempts):
        point = {symbol: sympy.S(sample(symbol)) for symbol in symbols}
        sides = [side.xreplace(point) for side in (left, right)]
        is_defined = all(entry.is_finite for side in sides for entry in side)
        if is_defined and any(residual.equals(0) is False for residual in sides[0] - sides[1]):
            return Counterexample(point, *(side[0] if len(side) == 1 else side for side in sides))
    return None


def _format_steps(
    left: Expr, right: Expr, numerator: PolyElement, denominator: PolyElement
) -> list[Line]:
    """Format the steps from ``left`` to ``right`` through ``numerator / denominator``."""
    if left == right:
        return [
            _format_line((), left, "the left side"),
            _format_line(EQUALS, right, "the right side", "as typed"),
        ]
    if len(numerator) * len(denominator) > MAX_DISPLAYED_OPERATIONS:
        summary = f"a fraction with {len(numerator):,} terms on top" if len(denominator) > 1 else ""
        middle = Line(
            (*EQUALS, summary or f"a sum of {len(numerator):,} terms"), None, ("multiply out",)
        )
        common = None
    else:
        common = _as_sum(numerator, denominator)
        count = len(sympy.Add.make_args(common))
        summary = f"a sum of {count} terms" if count > 1 else "one fraction"
        middle = _format_line(EQUALS, common, summary, "multiply out")
    first = [_format_line((), left, "the left side")] if common != left else []
    last = (
        [_format_line(EQUALS, right, "the right side", "collect terms")] if common != right else []
    )
    return [*first, middle if first else _format_line((), left, "the left side"), *last]


def _format_line(prefix: tuple, expr: Expr, summary: str, *reason: str) -> Line:
    """Format ``expr`` in full if it fits, and otherwise as the text ``summary``."""
    terms = (
        tuple(expr.as_ordered_terms()) if sympy.count_ops(expr) <= MAX_DISPLAYED_OPERATIONS else ()
    )
    widths = [estimate_width(text) for text in LATEX.format_summands(terms)]
    if terms and max(widths) <= MAX_ROW_WIDTH and sum(widths) <= MAX_ROWS * MAX_ROW_WIDTH:
        return Line(prefix, terms, reason)
    return Line((*prefix, summary), None, reason)


def _as_explicit_matrix(value: Expr, name: str) -> ImmutableMatrix:
    expr = as_expression(value, name)
    entries = expr if isinstance(expr, ImmutableMatrix) else [expr]
    if any(has_matrix(entry) for entry in entries):
        raise ValueError(f"{name} must have explicit entries; use Model.prove for matrix symbols")
    return ImmutableMatrix(entries)


def _as_fractions(expressions: list[Expr]) -> dict[Expr, tuple[PolyElement, PolyElement]]:
    """Map each expression to a numerator and denominator: faster than ``sympy.simplify``."""
    parts = {expr: expr.as_numer_denom() for expr in expressions}
    generators = set(_iter_generators([part for pair in parts.values() for part in pair]))
    ring, *_ = sympy.ring(sorted(generators, key=str), sympy.QQ)
    return {
        e: (ring.from_expr(numerator), ring.from_expr(denominator))
        for e, (numerator, denominator) in parts.items()
    }


def _as_sum(numerator: PolyElement, denominator: PolyElement) -> Expr:
    numerator, denominator = numerator.cancel(denominator)
    if len(denominator) > 1:
        return numerator.as_expr() / denominator.as_expr()
    return sympy.Add(
        *(term / denominator.as_expr() for term in sympy.Add.make_args(numerator.as_expr()))
    )


def _iter_generators(expressions: list[Expr]) -> Iterator[Expr]:
    """Yield the ring's generators: symbols, and non-rational functions such as square roots."""
    for expr in expressions:
        if expr.is_Add or expr.is_Mul:
            yield from _iter_generators(expr.args)
        elif expr.is_Pow and expr.exp.is_Integer:
            yield from _iter_generators([expr.base])
        elif not expr.is_Rational:
            yield expr
