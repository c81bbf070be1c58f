"""Invertibility checks, and the error messages for inverses that may not exist.

Most inverses exist because the matrix is positive definite by construction, from four facts:

- V M Vᵀ is semidefinite if M is, and definite if M is definite and V has full row rank.
- A sum of semidefinite matrices is semidefinite, and definite if one of them is.
- The inverse of a definite matrix is definite.
- For definite A and M, A − V M⁻¹ Vᵀ is definite if M − Vᵀ A⁻¹ V is. These are Schur complements.
"""

from collections.abc import Callable
from enum import IntEnum

import sympy
from sympy import Expr, MatrixSymbol

from ..printing import PLAIN_TEXT
from ..symbols import TALL_X, WIDE_X, Definite, Semidefinite, Tall, Wide
from ..typed import (
    Scalar,
    build_power,
    build_product,
    build_sum,
    build_transpose,
    get_shape,
    has_matrix,
    is_inverse,
)
from .words import (
    ONE,
    Polynomial,
    Term,
    list_rotations,
    subtract_polynomials,
    to_expression,
    transpose_word,
)


class Definiteness(IntEnum):
    UNKNOWN = 0
    SEMIDEFINITE = 1
    DEFINITE = 2


class Invertibility:
    """Infers definiteness and rank, using an algebra's ``expand`` and ``to_normal_form``."""

    def __init__(
        self,
        expand: Callable[[Expr], Polynomial],
        to_normal_form: Callable[[Polynomial], Polynomial],
    ) -> None:
        self.expand, self.to_normal_form = expand, to_normal_form
        self.assumed: list[Polynomial] = []  #: Matrices that are assumed to have full row rank.
        self._is_in_complement = False

    def assume_full_row_rank(self, terms: Polynomial) -> None:
        """Assume that ``terms`` has full row rank. If it is a word, so has each of its prefixes."""
        self.assumed.append(terms)
        for term in terms if len(terms) == 1 else ():
            for word in [term.word, *(w for w in term.scalars if w[0].is_row)]:
                is_square = word and word[0].rows == word[-1].cols
                for w in (word, transpose_word(word)) if is_square else (word,):
                    self.assumed += [{Term(w[:k]): ONE} for k in range(1, len(w))]

    def require_invertible(self, expr: Expr) -> None:
        """Raise ValueError unless the square matrix or scalar ``expr`` is provably invertible."""
        terms, shape = self.to_normal_form(self.expand(expr)), get_shape(expr)
        simplified = to_expression(terms, shape)
        negated = to_expression(subtract_polynomials({}, terms), shape)
        forms = [expr, simplified, negated, build_transpose(expr)]
        if not (any(map(self.has_full_row_rank, forms)) or self._is_shifted_product(terms)):
            raise ValueError(_explain_singularity(expr, terms, self.infer_definiteness(simplified)))

    def infer_definiteness(self, expr: Expr) -> Definiteness:
        sign = self._infer_from_structure(expr)
        return Definiteness.DEFINITE if sign and self._is_assumed(expr) else sign

    def _infer_from_structure(self, expr: Expr) -> Definiteness:
        if not has_matrix(expr):
            return Definiteness(bool(expr.is_nonnegative) + bool(expr.is_positive))
        match expr:
            case sympy.Identity() | Definite():
                return Definiteness.DEFINITE
            case sympy.ZeroMatrix() | Semidefinite():
                return Definiteness.SEMIDEFINITE
            case sympy.Transpose() | Scalar():
                return self.infer_definiteness(expr.args[0])
            case sympy.Pow() | sympy.MatPow() if expr.exp == -1:
                return (
                    Definiteness.DEFINITE
                    if self.infer_definiteness(expr.base)
                    else Definiteness.UNKNOWN
                )
            case sympy.Add():
                signs = [self.infer_definiteness(term) for term in expr.args]
                return max(signs) if all(signs) else self._infer_from_schur_complement(expr)
            case sympy.Mul() | sympy.Pow() | sympy.MatPow():
                scalars, matrices = _split_factors(expr)
                signs = [self._infer_from_factors([x] * count) for x, count in scalars.items()]
                return min([*signs, self._infer_from_factors(matrices)])
            case sympy.Trace():
                return self._infer_eigenvalue_sign(expr.arg)
        return Definiteness.UNKNOWN

    def _infer_from_schur_complement(self, expr: Expr) -> Definiteness:
        """Infer the definiteness of A − V M⁻¹ Vᵀ, such as I minus the hat matrix of ridge."""
        for k, term in enumerate(() if self._is_in_complement else expr.args):
            scalars, factors = _split_factors(term)
            half, other_terms = len(factors) // 2, expr.args[:k] + expr.args[k + 1 :]
            if scalars != {-1: 1} or len(factors) % 2 == 0 or not half:
                continue
            V, inverse, A = build_product(*factors[:half]), factors[half], build_sum(*other_terms)
            is_congruence = self._is_equal(build_transpose(V), build_product(*factors[half + 1 :]))
            if (
                is_congruence
                and is_inverse(inverse)
                and self.infer_definiteness(inverse)
                == self.infer_definiteness(A)
                == Definiteness.DEFINITE
            ):
                complement = self.to_normal_form(
                    self.expand(inverse.base - build_transpose(V) * build_power(A, -1) * V)
                )
                self._is_in_complement = True  # prevents infinite mutual recursion
                sign = self.infer_definiteness(to_expression(complement, inverse.shape))
                self._is_in_complement = False
                return sign
        return Definiteness.UNKNOWN

    def _infer_from_factors(self, factors: list[Expr]) -> Definiteness:
        if len(factors) < 2:
            return self.infer_definiteness(factors[0]) if factors else Definiteness.DEFINITE
        first, *middle, last = factors
        if self._is_equal(first, build_transpose(last)):
            outer_sign = (
                Definiteness.DEFINITE
                if self.has_full_row_rank(first)
                else Definiteness.SEMIDEFINITE
            )
            return min(outer_sign, self._infer_from_factors(middle))
        # Semidefinite matrices that commute, such as G and (G + ρI)⁻¹, have such a product.
        full_product = build_product(*factors)
        sign = min(self.infer_definiteness(first), self._infer_from_factors(factors[1:]))
        return (
            sign
            if sign and self._is_equal(full_product, build_transpose(full_product))
            else Definiteness.UNKNOWN
        )

    def _infer_eigenvalue_sign(self, expr: Expr) -> Definiteness:
        """A product of two semidefinite matrices has no negative eigenvalue, in any rotation."""
        scalars, matrices = _split_factors(expr)
        signs = [
            min(
                self._infer_from_factors(list(part))
                for part in (rotation[:index], rotation[index:])
            )
            for rotation in list_rotations(tuple(matrices))
            for index in range(len(rotation))
        ]
        return min([max(signs), *map(self.infer_definiteness, scalars)])

    def _is_shifted_product(self, terms: Polynomial) -> bool:
        """Whether ``terms`` is c I + M, where c > 0 and no eigenvalue of M is negative."""
        identity_terms = {
            t: c for t, c in terms.items() if [x.is_identity for x in t.generators] == [True]
        }
        if len(terms) != 2 or not any(c.is_positive for c in identity_terms.values()):
            return False
        size = next(iter(identity_terms)).word[0].rows
        return bool(
            self._infer_eigenvalue_sign(
                to_expression(subtract_polynomials(terms, identity_terms), (size, size))
            )
        )

    def has_full_row_rank(self, expr: Expr) -> bool:
        """Whether ``expr`` provably has full row rank: invertible if square, non-zero if 1×1."""
        if self._is_assumed(expr):
            return True
        if not has_matrix(expr):
            return expr.is_zero is False
        scalars, matrices = _split_factors(expr)
        factors = [*scalars, *matrices]
        if factors != [expr] and all(map(self.has_full_row_rank, factors)):
            return True
        match expr:
            case Wide() | sympy.Inverse() | sympy.Pow(exp=-1):
                return True
            case sympy.Transpose(arg=Tall()):
                return True
            case sympy.Transpose() | Scalar() if get_shape(expr)[0] == get_shape(expr)[1]:
                return self.has_full_row_rank(expr.args[0])
        return self.infer_definiteness(expr) == Definiteness.DEFINITE

    def _is_assumed(self, expr: Expr) -> bool:
        return any(
            not self.to_normal_form(subtract_polynomials(self.expand(expr), x))
            for x in self.assumed
        )

    def _is_equal(self, left: Expr, right: Expr) -> bool:
        if get_shape(left) != get_shape(right):
            return False
        return left == right or not self.to_normal_form(
            subtract_polynomials(*map(self.expand, (left, right)))
        )


def _split_factors(expr: Expr) -> tuple[dict[Expr, int], list[Expr]]:
    """Return a product's scalar factors with their exponents, and its matrix factors in order."""

    def flatten_product(expr: Expr) -> list[Expr]:
        match expr:
            case sympy.Mul():
                return [factor for arg in expr.args for factor in flatten_product(arg)]
            case sympy.Pow() | sympy.MatPow() if expr.exp.is_Integer and expr.exp != -1:
                return flatten_product(
                    expr.base if expr.exp > 0 else build_power(expr.base, -1)
                ) * abs(expr.exp)
            case sympy.Transpose(arg=sympy.Mul() as operand):
                return [build_transpose(factor) for factor in reversed(flatten_product(operand))]
        return [expr]

    factors = flatten_product(expr)
    coefficient = sympy.Mul(*(x for x in factors if not has_matrix(x)))
    scalars = {x: factors.count(x) for x in factors if has_matrix(x) and not x.is_Matrix}
    matrices = [x for x in factors if x.is_Matrix]
    return scalars | ({} if coefficient == 1 else {coefficient: 1}), matrices


def _explain_singularity(expr: Expr, terms: Polynomial, sign: Definiteness) -> str:
    """Explain why ``expr``, whose normal form is ``terms``, may be singular."""
    text, size = PLAIN_TEXT.format_expression(expr), get_shape(expr)[0]
    unsigned = sorted({str(s) for c in terms.values() for s in c.free_symbols if not s.is_positive})
    if not terms:
        return f"cannot {'divide by' if size == 1 else 'invert'} {text}: it is zero"
    if not has_matrix(expr):
        return (
            f"cannot divide by {text}: it may be zero. A Symbol c made with nonzero=True is not, "
            + ("so make it that way" if expr.is_Symbol else f"so pass given={{{expr}: c}}")
        )
    hint = (
        "To assume that it has an inverse, call it A and pass "
        f"given={{A * A.I: {_format_identity(size)}}}"
    )
    if size == 1:
        return f"cannot divide by {text}: it may be zero. {hint}"

    inner_sizes = {x.cols for term in terms for x in term.word} - {size}
    if len(terms) == 1 and expr.has(WIDE_X) and size == WIDE_X.cols and WIDE_X.rows in inner_sizes:
        cause = (
            "It is p×p, but its rank is at most n, so it has no inverse when p > n. Invert the "
            "n×n matrix X X^T, or add a positive multiple of I. For least squares with "
            "independent columns, use Model(tall=True)"
        )
    elif (
        len(terms) == 1 and expr.has(TALL_X) and size == TALL_X.rows and TALL_X.cols in inner_sizes
    ):
        cause = (
            "It is n×n, but its rank is at most p, so it has no inverse when n > p. Invert the "
            "p×p matrix X^T X, or add a positive multiple of I"
        )
    elif len(terms) == 1 and 1 in inner_sizes:
        cause = "A column times a row has rank 1 at most"
    elif unsigned:
        cause = f"{unsigned[0]} is not known to be positive, as a Symbol made with positive=True is"
    elif sign and (psd_symbols := [s for s in expr.atoms(MatrixSymbol) if type(s) is Semidefinite]):
        cause = (
            f"{min(map(str, psd_symbols))} is positive semidefinite, so an eigenvalue may be "
            "zero. For a matrix with none, use m.positive_definite"
        )
    elif sign:
        cause = f"It is positive semidefinite, but an eigenvalue may be zero. {hint}"
    else:
        cause = f"It is not positive definite by construction. {hint}"
    return f"cannot invert {text}: it may be singular. {cause}"


def _format_identity(size: Expr) -> str:
    return "1" if size == 1 else f"sympy.Identity({'m.' * (size in WIDE_X.shape)}{size})"
