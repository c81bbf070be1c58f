"""Input validation, size limits and the timeout of the provers."""

import inspect
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType

import sympy
from sympy import Basic, Expr, MatrixSymbol

Equations = list[tuple[Expr, Expr]]

MAX_DEPTH = 100  # depth of the expression tree
MAX_NODES = 100_000  # nodes of the expression tree, or terms in an expanded power
MAX_EXPONENT = 1000
MAX_DECIMAL_DIGITS = 8  # a float with more significant digits is probably a rounded quotient
# A browser is slower, and has no CPU clock.
IS_BROWSER = sys.platform == "emscripten"
TIMEOUT_SECONDS, read_cpu_time = (30, time.monotonic) if IS_BROWSER else (3, time.thread_time)


class LimitExceededError(ValueError):
    """A claim exceeds a size limit or the timeout."""


def as_expression(value: object, name: str) -> Expr:
    """Convert the argument ``name`` to an exact sympy expression, or raise ValueError."""
    try:
        expr = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        expr = None
    if not isinstance(expr, Expr):
        raise ValueError(f"{name} must be a sympy expression, not {type(value).__name__}")
    check_size(expr, name)
    if expr.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise ValueError(f"{name} contains NaN or infinity")
    if floats := expr.atoms(sympy.Float):
        expr = expr.xreplace({number: _parse_decimal(number, name) for number in floats})
        check_size(expr, name)
    if not all(symbol.is_commutative for symbol in expr.atoms(sympy.Symbol)):
        raise ValueError(f"{name} contains a noncommutative Symbol; use a MatrixSymbol")
    return expr


def _parse_decimal(number: sympy.Float, name: str) -> sympy.Rational:
    """Convert a float to the rational of its short decimal form, so that 0.1 is 1/10."""
    decimal = f"{float(number):.{MAX_DECIMAL_DIGITS}g}"
    is_in_range = number.is_zero or 0 < abs(float(number)) < math.inf
    if not is_in_range or float(decimal) != float(number):
        raise ValueError(
            f"{name} contains the float {number}, which may have been rounded; "
            "write a fraction such as sympy.Rational(1, 3)"
        )
    return sympy.Rational(decimal)


def check_size(expr: Expr, name: str) -> None:
    """Raise if ``expr`` exceeds ``MAX_DEPTH``, ``MAX_NODES`` or ``MAX_EXPONENT``."""
    # Breadth first, because sympy's traversals recurse and revisit shared subexpressions.
    nodes: dict[int, Basic] = {id(expr): expr}
    level, node_count = Counter([id(expr)]), 0
    for _ in range(MAX_DEPTH):
        node_count += level.total()
        if node_count > MAX_NODES:
            raise LimitExceededError(
                f"{name} has more than {MAX_NODES:,} nodes; split it into smaller claims"
            )
        next_level: Counter[int] = Counter()
        for node_id, multiplicity in level.items():
            for arg in nodes[node_id].args:
                nodes[id(arg)] = arg
                next_level[id(arg)] += multiplicity
        level = next_level
    if level:
        raise LimitExceededError(
            f"{name} exceeds the maximum depth of {MAX_DEPTH}; split it into smaller claims"
        )
    # sympy expands a power in one call, which the timeout cannot interrupt.
    for node in nodes.values():
        is_power = isinstance(node, sympy.Pow) and node.exp.is_Rational
        if is_power and (abs(node.exp) > MAX_EXPONENT or _count_expanded_terms(node) > MAX_NODES):
            raise LimitExceededError(
                f"{name} has a power with exponent {node.exp}, too large to expand"
            )


@lru_cache(maxsize=10_000)
def _count_expanded_terms(expr: Expr) -> int:
    """Return an upper bound on the number of terms in the expansion of a scalar."""
    if expr.is_Add or expr.is_Mul:
        return (sum if expr.is_Add else math.prod)(map(_count_expanded_terms, expr.args))
    if expr.is_Pow and expr.exp.is_Rational and 2 <= (k := int(abs(expr.exp))) <= MAX_EXPONENT:
        return math.comb(min(_count_expanded_terms(expr.base), MAX_NODES) + k - 1, k)
    return 1


def check_names(*expressions: Expr) -> None:
    """Raise ValueError if two distinct symbols have the same LaTeX form."""
    symbols = sympy.Tuple(*expressions).atoms(sympy.Symbol, MatrixSymbol)
    symbols = {symbol for symbol in symbols if not symbol.is_Dummy}
    seen = set()
    for symbol in sorted(symbols, key=lambda symbol: symbol.name):
        if (latex := sympy.latex(symbol)) in seen:
            raise ValueError(
                f"two different symbols are both called {symbol.name}; "
                "use the same one throughout, or rename one"
            )
        seen.add(latex)


class _TimeoutInterrupt(BaseException):
    """Not an Exception, so that sympy does not catch it."""


@contextmanager
def enforce_timeout(advice: str) -> Iterator[None]:
    """Raise ValueError after ``TIMEOUT_SECONDS`` of this thread's processor time.

    Expression size does not predict sympy's running time on a polynomial. Python's tracing hook
    can interrupt any call, and unlike a signal it works in threads, on Windows and in a browser.
    """
    wall_deadline, cpu_deadline = (
        time.monotonic() + TIMEOUT_SECONDS,
        read_cpu_time() + TIMEOUT_SECONDS,
    )

    def check_deadline(frame: FrameType, event: str, argument: object) -> None:
        # The wall clock is cheaper to read. An exception in a closing generator is ignored.
        is_expired = time.monotonic() > wall_deadline and read_cpu_time() > cpu_deadline
        if is_expired and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            raise _TimeoutInterrupt

    previous_trace = sys.gettrace()
    sys.settrace(check_deadline)
    try:
        yield
    except _TimeoutInterrupt:
        raise LimitExceededError(
            f"the computation exceeded the time limit of {TIMEOUT_SECONDS} seconds; {advice}"
        ) from None
    finally:
        sys.settrace(previous_trace)
