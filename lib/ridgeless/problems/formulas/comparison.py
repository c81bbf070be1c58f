"""Compare two scalar formulas numerically, throughout a domain."""

from functools import lru_cache
from itertools import islice

import sympy

from ridgeless.problems.formulas.domain import Domain
from ridgeless.problems.formulas.evaluation import Evaluator, Indeterminate, Point, Undefined, mp

ROUNDED_RTOL = 1e-3  # always allowed to a formula with rounded coefficients
MAX_RTOL, MAX_ATOL = 0.02, 1e-30  # however large a formula's own error bound is
SENSITIVITY_RTOL = 0.05  # the change of inputs by which the target's conditioning is measured
RATIONAL_POINT_COUNT = 8  # enough for two rational functions, which have no branches


@lru_cache(maxsize=4096)
def compare_formulas(
    value: sympy.Expr, target: sympy.Expr, key: sympy.Expr, where: sympy.Basic, is_rounded: bool
) -> bool | None:
    """Return whether ``value`` equals ``target`` on the domain of ``key`` and ``where``.

    Return None if no point shows a difference, but most are inconclusive. With ``is_rounded``,
    each Float in ``value`` may have been rounded.
    """
    if value == target:
        return True
    results = []
    points = Domain(key, where, [target, value]).generate_points()
    if value.is_Matrix or value.has(sympy.MatrixSymbol):
        return False
    is_rational = _is_exact_rational_function(value) and _is_exact_rational_function(target)
    for point in islice(points, RATIONAL_POINT_COUNT if is_rational else None):
        results.append(_compare_at(point, value, target, is_rounded))
        if results[-1] is False:
            return False
    return True if results.count(True) >= len(results) / 3 else None


def _is_exact_rational_function(expr: sympy.Expr) -> bool:
    return not expr.has(sympy.Float) and bool(expr.is_rational_function())


def _compare_at(
    point: Point, value: sympy.Expr, target: sympy.Expr, is_rounded: bool
) -> bool | None:
    """Return None if rounding error, or a removable singularity, leaves the result open."""
    try:
        expected = Evaluator(point).evaluate(target)
        actual = Evaluator(point, is_rounded=is_rounded).evaluate(value)
        if mp.isinf(expected.value) or mp.isinf(actual.value):
            return bool(actual.value == expected.value)
        scale = abs(expected.value)
        excess = abs(actual.value - expected.value) - expected.error
        if excess > max(actual.error, is_rounded * ROUNDED_RTOL * scale):
            return False
        if excess <= MAX_RTOL * scale + MAX_ATOL:
            return True
        # Cancellation can make the error bound of any formula large. That is no evidence against
        # it only where the target is ill-conditioned too.
        sensitivity = Evaluator(point, input_rtol=SENSITIVITY_RTOL).evaluate(target).error
        return None if excess <= sensitivity else False
    except Indeterminate:
        return None
    except Undefined:
        return False


def find_sign_dependent_symbols(
    value: sympy.Expr, key: sympy.Expr, where: sympy.Basic
) -> list[str]:
    """Return the symbols with no assumptions, if making them positive makes the formulas equal.

    ``sqrt(s**2/n)`` and ``s/sqrt(n)`` then differ only where the author may not have meant to
    look. An explicit branch, such as ``Abs``, shows that negative values were meant.
    """
    branches = sympy.Abs, sympy.sign, sympy.Min, sympy.Max, sympy.Piecewise, sympy.Heaviside
    symbols = [symbol for symbol in key.free_symbols if symbol.is_real is None]
    if not symbols or value.has(*branches) or key.has(*branches):
        return []
    positive = sympy.And(where, *(symbol > 0 for symbol in symbols))
    try:
        is_equal = compare_formulas(value, key, key, positive, True)
    except ValueError:  # The domain has no positive points.
        return []
    return sorted(symbol.name for symbol in symbols) if is_equal else []


def validate_domain(key: sympy.Expr, where: sympy.Basic) -> None:
    """Raise ValueError if the domain has no point at which to compare formulas."""
    next(Domain(key, where, []).generate_points())
