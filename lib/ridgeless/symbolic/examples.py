"""Small exact matrices that satisfy a claim's assumptions, to test or refute it."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import islice

import numpy as np
import sympy
from sympy import Expr, MatrixSymbol
from sympy.core.assumptions import check_assumptions

from .evaluate import (
    Values,
    are_different,
    evaluate,
    is_nonzero,
    iter_rank_one_terms,
    to_array,
    to_sympy,
)
from .inputs import Equations
from .proof import Counterexample
from .symbols import (
    WIDE_X,
    Definite,
    Expected,
    G,
    RandomVector,
    Semidefinite,
    Symmetric,
    Tall,
    Wide,
)
from .typed import TypedSymbol, get_shape

MAX_DIMENSION = 100
SMALL_SIZES, TYPICAL_SIZES, LARGE_SIZES = (
    [(1, 2), (2, 2), (1, 1)],
    [(2, 3), (3, 4)],
    [(3, 3), (4, 6)],
)
SIMPLE_ENTRIES, GENERIC_ENTRIES = [0, 0, 1, 1, 1, 2, -1], [*range(-5, 0), *range(1, 7)]
FALLBACK_SCALARS = [1, -1, 2, 3, 0, Fraction(1, 2), Fraction(-1, 2), sympy.sqrt(2), -sympy.sqrt(2)]
MAX_ATTEMPTS, MAX_UNKNOWNS = 30, 150  # for each pair of sizes: samples, and entries solved for


class ExampleSampler:
    """Random values for the symbols of lhs = rhs that satisfy the equations ``given``.

    ``sizes`` is the model's n and p, the smaller first. The seed is fixed.
    """

    def __init__(self, lhs: Expr, rhs: Expr, given: Equations, sizes: tuple[Expr, Expr]) -> None:
        self.sides, self.given, self.sizes = (lhs, rhs), given, sizes
        self.random = random.Random(0)
        claim = sympy.Tuple(lhs, rhs, *given)
        matrices = claim.atoms(MatrixSymbol) | ({WIDE_X} if claim.has(G) else set())
        self.vectors = sorted(claim.atoms(RandomVector), key=str)
        self.matrices = sorted(matrices - {G, *self.vectors}, key=_get_matrix_sort_key)
        self.scalars = sorted(claim.atoms(sympy.Symbol) | set(sizes), key=str)
        matrix_atoms = matrices | claim.atoms(sympy.Identity, sympy.ZeroMatrix)
        self.dimensions = {size for matrix in matrix_atoms for size in matrix.shape}
        self.size_symbols = sympy.Tuple(*sizes, *self.dimensions).free_symbols
        self.free_symbols = _find_free_symbols(claim)
        if any(size.is_Integer and size > MAX_DIMENSION for size in self.dimensions):
            raise ValueError(f"a matrix dimension exceeds {MAX_DIMENSION}; use a symbolic size")

    def check_claim(self, is_thorough: bool = False) -> bool | None:
        """Return whether the sides agree on every sampled example, or None if there is none."""
        samples = [
            x
            for size in TYPICAL_SIZES
            for x in islice(self._iter_samples(size, GENERIC_ENTRIES), 1)
        ]
        if is_thorough or not samples:
            configurations = [(size, SIMPLE_ENTRIES, 8) for size in SMALL_SIZES + TYPICAL_SIZES]
            configurations += [(size, GENERIC_ENTRIES, 1) for size in LARGE_SIZES]
            samples += [
                x
                for size, entry_pool, k in configurations
                for x in islice(self._iter_samples(size, entry_pool), k)
            ]
        self._counterexamples = [x for x in samples if are_different(*self.sides, x)]
        return not self._counterexamples if samples else None

    def find_counterexample(self) -> Counterexample:
        """Return the simplest counterexample found. Call this after ``check_claim`` is False."""
        is_small = all(not size.is_Integer or size < 10 for size in self.dimensions)
        for size in (SMALL_SIZES[:1] + TYPICAL_SIZES[:1] + SMALL_SIZES[1:]) * is_small:
            candidates = (
                x for x in self._iter_samples(size, SIMPLE_ENTRIES) if are_different(*self.sides, x)
            )
            if samples := list(islice(candidates, 8)):
                return min(map(self._build_counterexample, samples), key=_measure_complexity)
        return min(map(self._build_counterexample, self._counterexamples), key=_measure_complexity)

    def _build_counterexample(self, values: Values) -> Counterexample:
        def get_display_value(expr: Expr, is_scalar: bool) -> Expr:
            value = sympy.S(values[expr].item()) if is_scalar else to_sympy(values[expr])
            return value.evalf(6) if value.has(sympy.Float) else value

        symbols = [*self.matrices[:1], G, *self.matrices[1:], *self.vectors, *self.scalars]
        assignments = {
            symbol: get_display_value(symbol, not symbol.is_Matrix)
            for symbol in symbols
            if symbol in self.free_symbols
        }
        return Counterexample(
            assignments,
            *(get_display_value(side, get_shape(side) == (1, 1)) for side in self.sides),
        )

    def _iter_samples(self, size: tuple[int, int], entry_pool: Sequence[int]) -> Iterator[Values]:
        """Yield examples with the value of each side, rejecting any that violate an assumption."""
        self._unknowns_remaining = MAX_UNKNOWNS
        for attempt in range(MAX_ATTEMPTS):
            with suppress(ArithmeticError):
                values = self._sample_values(
                    size, entry_pool, is_sparse=attempt % 3 == 2 and bool(self.given)
                )
                for z in self.vectors:
                    cov = evaluate(z.cov, values)
                    list(iter_rank_one_terms(cov))
                    values[z] = evaluate(z.mean, values) + cov @ self._sample_entries(
                        len(cov), 1, entry_pool
                    )
                yield values | {side: evaluate(side, values) for side in self.sides}

    def _sample_values(
        self, size: tuple[int, int], entry_pool: Sequence[int], is_sparse: bool
    ) -> Values:
        values = {
            x: np.array([[self._sample_scalar(x, size, entry_pool)]], dtype=object)
            for x in self.scalars
        }
        for matrix in self.matrices:
            rows, cols = (evaluate(size, values).item() for size in matrix.shape)
            if min(rows, cols) < 1:
                raise ArithmeticError
            values[matrix] = self._sample_matrix(matrix, rows, cols, entry_pool, is_sparse)
        for count in range(1, len(self.given) + 1):
            if _is_violated(self.given[count - 1 : count], values):
                values = self._solve_assumptions(self.given[:count], values)
        if _is_violated(self.given, values) or not all(_is_valid_value(*x) for x in values.items()):
            raise ArithmeticError
        return _add_gram_matrix(values)

    def _sample_scalar(
        self, symbol: Expr, size: tuple[int, int], entry_pool: Sequence[int]
    ) -> int | Fraction:
        if symbol in self.sizes:
            return size[self.sizes.index(symbol)]
        options = range(1, size[1] + 2) if symbol in self.size_symbols else entry_pool
        return sample_scalar(self.random, symbol, options)

    def _sample_entries(self, rows: int, cols: int, entry_pool: Sequence[int]) -> np.ndarray:
        return np.array(self.random.choices(entry_pool, k=rows * cols), dtype=object).reshape(
            rows, cols
        )

    def _sample_matrix(
        self, symbol: Expr, rows: int, cols: int, entry_pool: Sequence[int], is_sparse: bool
    ) -> np.ndarray:
        """Sample a matrix. A sparse one has at most one ±1 in each row and column."""
        A = self._sample_entries(rows, cols, entry_pool)
        if is_sparse and self.random.random() < 0.7:
            A = np.eye(rows, cols, dtype=object) * self._sample_entries(
                1, cols, [1, 1, 1, 1, 1, -1, 0]
            )
            return A if isinstance(symbol, Symmetric) else A[self.random.sample(range(rows), rows)]
        is_covariance = any(z.cov.has(symbol) for z in self.vectors)
        if isinstance(symbol, Semidefinite) or (isinstance(symbol, Symmetric) and is_covariance):
            return A @ A.T
        return np.triu(A) + np.triu(A, 1).T if isinstance(symbol, Symmetric) else A

    def _solve_assumptions(self, given: Equations, values: Values) -> Values:
        """Solve ``given`` for one symbol of its last equation, in which it must be linear."""
        last_equation = sympy.Tuple(*given[-1])
        unknowns = [x for x in self.matrices + self.scalars if last_equation.has(x)]
        self.random.shuffle(unknowns)
        for unknown in sorted(unknowns, key=lambda x: type(x) is not TypedSymbol):
            if unknown not in self.size_symbols and self._unknowns_remaining > 0:
                self._unknowns_remaining -= values[unknown].size + 2
                with suppress(ArithmeticError):
                    return values | {unknown: _solve_linear(given, unknown, values)}
        raise ArithmeticError


def _solve_linear(given: Equations, unknown: Expr, values: Values) -> np.ndarray:
    initial, residuals = values[unknown], _compute_residuals(given, values)

    def compute_residual_change(step: np.ndarray) -> np.ndarray:
        return _compute_residuals(given, values | {unknown: initial + step}) - residuals

    basis = np.eye(initial.size, dtype=object).reshape(-1, *initial.shape)
    if isinstance(unknown, Symmetric):
        basis = np.array([np.maximum(u, u.T) for u in basis if not np.any(np.tril(u, -1))])
    if np.any(
        compute_residual_change(2 * basis.sum(axis=0))
        != 2 * compute_residual_change(basis.sum(axis=0))
    ):
        raise ArithmeticError(f"given is not linear in {unknown}")
    reduced, pivots = to_sympy(
        np.array([*map(compute_residual_change, basis), -residuals]).T
    ).rref()
    if len(basis) in pivots:
        raise ArithmeticError(f"given has no solution for {unknown}")
    steps = (step * basis[k] for k, step in zip(pivots, to_array(reduced)[:, -1], strict=False))
    if not _is_valid_value(unknown, solution := sum(steps, initial)):
        raise ArithmeticError(f"the solution violates the assumptions of {unknown}")
    return solution


def sample_scalar(
    rng: random.Random, symbol: Expr, options: Sequence[int]
) -> int | Fraction | Expr:
    """Sample from those ``options`` that satisfy ``symbol``, or else from ``FALLBACK_SCALARS``."""
    allowed: list = [x for x in options if _is_valid_scalar(symbol, x)]
    allowed = allowed or [x for x in FALLBACK_SCALARS if _is_valid_scalar(symbol, x)]
    if not allowed:
        raise ValueError(f"cannot sample a real number that satisfies the assumptions of {symbol}")
    return rng.choice(allowed)


def _add_gram_matrix(values: Values) -> Values:
    return values | {G: values[WIDE_X] @ values[WIDE_X].T} if WIDE_X in values else values


def _is_violated(given: Equations, values: Values) -> bool:
    return is_nonzero(_compute_residuals(given, values))


def _compute_residuals(given: Equations, values: Values) -> np.ndarray:
    """Return left − right for each entry of each equation in ``given``."""
    values = _add_gram_matrix(values)
    residuals = [evaluate(left, values) - evaluate(right, values) for left, right in given]
    return np.array([entry for residual in residuals for entry in residual.flat], dtype=object)


@lru_cache(maxsize=1000)
def _is_valid_scalar(symbol: Expr, number: object) -> bool:
    return bool(check_assumptions(sympy.S(number), symbol))


def _is_valid_value(symbol: Expr, value: np.ndarray) -> bool:
    """Whether ``value`` satisfies the assumptions of ``symbol``."""
    if not symbol.is_Matrix:
        return _is_valid_scalar(symbol, value.item())
    if isinstance(symbol, Wide | Tall):
        value = value @ value.T if isinstance(symbol, Wide) else value.T @ value
    elif not isinstance(symbol, Semidefinite):
        return True
    rank = len(list(iter_rank_one_terms(value)))
    return rank == len(value) or not isinstance(symbol, Wide | Tall | Definite)


def _find_free_symbols(expr: Expr) -> set[Expr]:
    """Return the symbols, including sizes, on which the value of ``expr`` depends."""
    symbols = expr.atoms(sympy.Symbol, MatrixSymbol) - expr.atoms(RandomVector)
    return symbols | _find_free_random_vectors(expr) | ({WIDE_X} if G in symbols else set())


def _find_free_random_vectors(expr: Expr) -> set[RandomVector]:
    if isinstance(expr, Expected):
        return (
            _find_free_random_vectors(expr.args[0]) - set(expr.args[1:]) if expr.args[1:] else set()
        )
    return (
        {expr}
        if isinstance(expr, RandomVector)
        else set().union(*map(_find_free_random_vectors, expr.args))
    )


def _get_matrix_sort_key(matrix: MatrixSymbol) -> tuple[bool, str]:
    return not isinstance(matrix, Wide | Tall), matrix.name


def _measure_complexity(example: Counterexample) -> tuple[bool, int]:
    """The sort key that prefers integers, and then few digits and minus signs."""
    return "/" in str(list(example.values())), len(
        str([*example.values(), example.left, example.right])
    )
