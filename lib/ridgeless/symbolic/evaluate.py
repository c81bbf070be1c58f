"""Exact evaluation of an expression from the definitions, independent of the rewrite rules."""

from collections.abc import Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache, reduce

import numpy as np
import sympy
from sympy import Expr, ImmutableMatrix

from .inputs import LimitExceededError
from .symbols import Expected, RandomVector
from .typed import Scalar, has_matrix, is_inverse

#: The value of each symbol, as a matrix of exact numbers. A scalar is 1×1.
Values = dict[Expr, np.ndarray]

DIGITS = ContextVar("DIGITS", default=60)  # the precision of irrational numbers
TOLERANCE = 1e-40
MAX_BITS = 10**6  # sympy computes a larger power in one step, which the timeout cannot interrupt
SLOW_GROWING_FUNCTIONS = sympy.Abs, sympy.log, sympy.sign, sympy.floor, sympy.ceiling


@np.errstate(all="ignore")  # the entries are Python objects; sympy's own floats set these flags
def evaluate(expr: Expr, values: Values) -> np.ndarray:
    """Evaluate ``expr`` at ``values``. Raise ZeroDivisionError for a singular inverse."""
    return _evaluate_cached(expr, dict(values), {z: x for z, x in values.items() if _is_random(z)})


def to_array(matrix: Expr) -> np.ndarray:
    """Convert a sympy matrix or scalar to an array of Python fractions, which are faster.

    An irrational number, such as √2, is rounded to ``DIGITS`` digits.
    """

    def convert_entry(x: Expr) -> int | Fraction | Expr:
        if x.is_Rational:
            return x.p if x.is_Integer else Fraction(x.p, x.q)
        if not (number := x.evalf(DIGITS.get())).is_Float:
            raise ArithmeticError(f"{x} is not a real number")
        return number

    rows = matrix.tolist() if matrix.is_Matrix else [[matrix]]
    return np.array([[convert_entry(x) for x in row] for row in rows], dtype=object)


def to_sympy(array: np.ndarray) -> ImmutableMatrix:
    return ImmutableMatrix(array.tolist())


def is_nonzero(array: np.ndarray, scale: Expr | int = 1) -> bool:
    """Whether an entry is exact and not 0, or is inexact and above ``TOLERANCE * scale``."""
    return any(abs(x) > (TOLERANCE * scale if _is_inexact(x) else 0) for x in array.flat)


def are_different(lhs: Expr, rhs: Expr, values: Values) -> bool:
    """Whether two sides, whose values are in ``values``, are certainly not equal.

    The number 0 equals any zero matrix. An inexact difference must be large relative to the sides,
    and must not shrink when the precision is doubled, as the error of a cancellation would.
    """
    left, right = values[lhs], values[rhs]
    if left.shape != right.shape and not any(x.size == 1 and x.item() == 0 for x in (left, right)):
        return True
    if not any(map(_is_inexact, (difference := left - right).flat)):
        return is_nonzero(difference)
    inputs = {key: value for key, value in values.items() if key.is_symbol}
    has_rounded_input = any(_is_inexact(x) for value in inputs.values() for x in value.flat)
    scale = max(*map(abs, [*left.flat, *right.flat]), int(has_rounded_input))
    with DIGITS.set(2 * DIGITS.get()):
        refined = evaluate(lhs, inputs) - evaluate(rhs, inputs)
    is_stable = max(map(abs, (refined - difference).flat)) < max(map(abs, difference.flat)) / 1000
    return bool(is_stable) and is_nonzero(difference, scale)


def _is_inexact(number: object) -> bool:
    return isinstance(number, sympy.Float)


def iter_rank_one_terms(cov: np.ndarray) -> Iterator[tuple[Fraction, np.ndarray]]:
    """Yield (w, c) with cov = Σ w c cᵀ. Raise ArithmeticError if ``cov`` is not semidefinite."""
    for k in range(len(cov)):
        column = cov[:, [k]]
        if cov[k, k] > 0:
            yield (weight := Fraction(1) / cov[k, k]), column
            cov = cov - weight * column @ column.T
        elif any(column != 0):
            raise ArithmeticError("a covariance is not positive semidefinite")


@lru_cache(maxsize=10_000)
def _is_random(expr: Expr) -> bool:
    return isinstance(expr, RandomVector) or any(map(_is_random, expr.args))


def _evaluate_cached(expr: Expr, fixed_cache: Values, random_cache: Values) -> np.ndarray:
    """Memoise the value of ``expr``. ``random_cache`` is valid for one outcome only."""
    cache = random_cache if _is_random(expr) else fixed_cache
    if expr not in cache:
        cache[expr] = _evaluate_node(expr, fixed_cache, random_cache)
    return cache[expr]


def _evaluate_node(expr: Expr, fixed_cache: Values, random_cache: Values) -> np.ndarray:
    if isinstance(expr, Expected):
        over = expr.args[1:] or sorted(expr.args[0].atoms(RandomVector), key=str)
        return _evaluate_expectation(expr.args[0], list(over), fixed_cache, random_cache)
    if not has_matrix(expr) and not (expr.is_Add or expr.is_Mul or is_inverse(expr)):
        return to_array(_substitute_numbers(expr, fixed_cache))
    operands = [_evaluate_cached(arg, fixed_cache, random_cache) for arg in expr.args]
    match expr:
        case sympy.Identity():
            return np.eye(operands[0].item(), dtype=object)
        case sympy.ZeroMatrix():
            return np.zeros([operand.item() for operand in operands], dtype=object)
        case sympy.Add():
            return reduce(np.add, operands)
        case sympy.Mul():
            return reduce(lambda a, b: a * b if 1 in (a.size, b.size) else a @ b, operands)
        case sympy.Pow() | sympy.MatPow() if expr.exp.is_Integer:
            base = _invert_matrix(operands[0]) if expr.exp < 0 else operands[0]
            return np.linalg.matrix_power(base, abs(int(expr.exp)))
        case sympy.Transpose():
            return operands[0].T
        case sympy.Trace() | Scalar():
            return np.array([[operands[0].trace()]], dtype=object)
    return to_array(expr.func(*(operand.item() for operand in operands)))


def _substitute_numbers(expr: Expr, values: Values) -> Expr:
    """Substitute from the leaves upwards. Raise before a result exceeds ``MAX_BITS``."""
    if not expr.free_symbols:
        return expr
    if expr.is_Symbol or expr.has(sympy.concrete.expr_with_limits.ExprWithLimits):
        return expr.xreplace({x: sympy.S(values[x].item()) for x in expr.free_symbols})
    args = [_substitute_numbers(arg, values) for arg in expr.args]
    if expr.is_Pow and args[0].is_number and args[1].is_number and args[0] != 0:
        bit_count = abs(args[1]) * (1 + abs(sympy.log(abs(args[0]).evalf(), 2)))
    elif isinstance(expr, sympy.Function) and not isinstance(expr, SLOW_GROWING_FUNCTIONS):
        bit_count = 20 * max((abs(arg) for arg in args if arg.is_number), default=0)
    else:
        bit_count = 0
    if sympy.N(bit_count).is_Float and sympy.N(bit_count) > MAX_BITS:
        raise LimitExceededError(
            f"{expr} is too large to evaluate, even at small sizes; use a new symbol for it"
        )
    return expr.func(*args)


def _invert_matrix(array: np.ndarray) -> np.ndarray:
    try:
        return to_array(to_sympy(array).inv())
    except sympy.matrices.exceptions.NonInvertibleMatrixError:
        raise ZeroDivisionError from None


def _evaluate_expectation(
    expr: Expr, over: list[RandomVector], fixed_cache: Values, random_cache: Values
) -> np.ndarray:
    """A quadratic f has mean f(μ) + Σ w (f(μ + c) + f(μ − c) − 2 f(μ)) / 2, if cov = Σ w c cᵀ."""
    if not over:
        return _evaluate_cached(expr, fixed_cache, random_cache)
    z, *others = over
    vectors = {key: x for key, x in random_cache.items() if isinstance(key, RandomVector)}
    mean, cov = (_evaluate_cached(moment, fixed_cache, random_cache) for moment in (z.mean, z.cov))

    def evaluate_at(point: np.ndarray) -> np.ndarray:
        return _evaluate_expectation(expr, others, fixed_cache, vectors | {z: point})

    centre = evaluate_at(mean)
    second_differences = (
        w * (evaluate_at(mean + c) + evaluate_at(mean - c) - 2 * centre) / 2
        for w, c in iter_rank_one_terms(cov)
    )
    return sum(second_differences, centre)
