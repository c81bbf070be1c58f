"""Derive rewrite rules from the definition of G, the given equations and the moments."""

from collections.abc import Iterator

import sympy
from sympy import Expr, MatrixSymbol

from ..inputs import Equations
from ..printing import PLAIN_TEXT, Phrase, build_equation
from ..symbols import WIDE_X, G, RandomVector, build_expectation
from ..typed import (
    Scalar,
    Size,
    as_matrix,
    build_product,
    build_transpose,
    get_shape,
    has_matrix,
    is_inverse,
)
from .averaging import Moments
from .expand import Algebra
from .rules import Rule, inline_scalars
from .words import (
    ONE,
    Polynomial,
    Term,
    Word,
    get_identity_word,
    join_words,
    subtract_polynomials,
    sum_terms,
    to_expression,
    transpose_polynomial,
    transpose_word,
)

DEFINITION_LEVEL = 10_000  # the level of a matrix that ``given`` defines, above that of any inverse


def build_algebra(expressions: list[Expr], given: Equations, smaller_size: Expr) -> Algebra:
    """Build the algebra for ``expressions`` under the equations ``given``."""
    algebra, claim = Algebra(smaller_size), sympy.Tuple(*expressions, *given)
    for left, right in given:
        _assign_elimination_level(algebra, left, right)
        _define_scalar(algebra, left, right)
    if claim.has(WIDE_X):
        gram = WIDE_X * WIDE_X.T
        difference = subtract_polynomials(algebra.expand(gram), algebra.expand(G))
        algebra.add_rules(Rule(difference, build_equation(gram, G)))
    for left, right in given:
        _add_assumption(algebra, left, right)
    for z in sorted(claim.atoms(RandomVector), key=lambda z: (z.name != "x_0", z.name)):
        algebra.moments.append(_build_moments(algebra, z))
    return algebra


def _assign_elimination_level(algebra: Algebra, left: Expr, right: Expr) -> None:
    """Raise the level of P in {P: ...}, and of Q in {(...) Q: I}, as for any other inverse."""
    symbol = left if left.is_symbol else right
    if isinstance(symbol, MatrixSymbol) and build_transpose(left) == right:
        algebra.get_generator(symbol, is_symmetric=True)
    elif isinstance(left, MatrixSymbol) and not right.has(left):
        algebra.get_generator(left, DEFINITION_LEVEL + len(algebra.generators))
    elif isinstance(left, sympy.MatMul) and isinstance(right, sympy.Identity):
        others = [factor for factor in left.args if not isinstance(factor, sympy.MatAdd)]
        if len(others) == 1 and isinstance(others[0], MatrixSymbol):
            algebra.get_generator(others[0], algebra.allocate_level(left.rows))


def _define_scalar(algebra: Algebra, left: Expr, right: Expr) -> None:
    """For {ρ: n λ} or {tr(Σ): t}, define the scalar symbol as the other side."""
    if isinstance(left, Size) and (isinstance(right, Size) or right.is_Integer):
        raise ValueError(
            f"given sets the size {left}; construct the matrices with that size instead"
        )
    for symbol, value in (left, right), (right, left):
        for _ in algebra.definitions:  # the maximum length of a chain of definitions
            value = value.xreplace(algebra.definitions)
        is_free = type(symbol) is sympy.Symbol and symbol not in algebra.definitions
        if is_free and get_shape(value) == (1, 1) and not value.has(symbol):
            algebra.definitions[symbol] = value
            return


def _add_assumption(algebra: Algebra, left: Expr, right: Expr) -> None:
    reason = build_equation(left, right)
    if get_shape(left) != get_shape(right) and 0 not in (left, right):
        raise ValueError(
            f"given has {PLAIN_TEXT.format_phrase(reason)}, whose sides differ in shape"
        )
    for base in _iter_assumed_invertible(sympy.Tuple(left, right)):
        algebra.invertibility.assume_full_row_rank(algebra.expand(base))
    for side, other_side in (left, right), (right, left):
        if not has_matrix(side) and side.is_zero is False:
            algebra.invertibility.assume_full_row_rank(algebra.expand(other_side))
    difference = subtract_polynomials(algebra.expand(left), algebra.expand(right))
    simplified = algebra.to_normal_form(difference)
    if simplified and _is_multiple_of_identity(simplified):
        raise ValueError(
            f"given has {PLAIN_TEXT.format_phrase(reason)}, which contradicts the other assumptions"
        )
    algebra.add_rules(Rule(inline_scalars(simplified), reason))
    if simplified:
        for terms in difference, transpose_polynomial(difference):
            _add_inverse_pair(algebra, inline_scalars(terms), get_shape(left)[0], reason)


def _iter_assumed_invertible(expr: Expr) -> Iterator[Expr]:
    """Yield each A in a product A A⁻¹ or A⁻¹ A, innermost first. Each is assumed invertible."""
    for node in sympy.postorder_traversal(expr):
        factors = [x.args[0] if isinstance(x, Scalar) else x for x in node.args if node.is_Mul]
        for k, inverse in enumerate(factors):
            cofactor = build_product(*factors[:k], *factors[k + 1 :])
            if is_inverse(inverse) and inverse.base in (cofactor, as_matrix(cofactor)):
                yield inverse.base


def _is_multiple_of_identity(terms: Polynomial) -> bool:
    """Whether ``terms`` is c I for a non-zero c."""
    is_unit = all(generator.is_identity for term in terms for generator in term.generators)
    return is_unit and [c.is_zero for c in terms.values()] == [False]


def _add_inverse_pair(algebra: Algebra, difference: Polynomial, size: Expr, reason: Phrase) -> None:
    """If L R = I, then L and Rᵀ have full row rank. If they are square, R L = I as well."""
    unit = Term(get_identity_word(size))
    if unit not in difference or difference[unit].is_zero is not False:
        return
    LR = sum_terms(
        [(term, -c / difference[unit]) for term, c in difference.items() if term != unit]
    )
    for R in _find_common_suffixes([term.word for term in LR]):
        inner = R[0].rows
        L = {
            t._replace(word=t.word[: -len(R)] or get_identity_word(inner)): c for t, c in LR.items()
        }
        factors = (
            to_expression(L, (size, inner)),
            to_expression({Term(transpose_word(R)): ONE}, (size, inner)),
        )
        for factor in factors:
            algebra.invertibility.assume_full_row_rank(algebra.expand(factor))
        if inner == size:
            RL = {term._replace(word=join_words(R, term.word)): c for term, c in L.items()}
            algebra.add_rules(Rule(subtract_polynomials(RL, {unit: ONE}), reason))
            if len(R) == 1 and R[0].level:
                algebra.declare_inverse(R[0], factors[0])


def _find_common_suffixes(words: list[Word]) -> list[Word]:
    shortest = min(words, key=len, default=())
    suffixes = [shortest[start:] for start in range(len(shortest))]
    return [suffix for suffix in suffixes if all(word[-len(suffix) :] == suffix for word in words)]


def _build_moments(algebra: Algebra, z: RandomVector) -> Moments:
    # The high level puts z in the leading term of each rule.
    generator = algebra.get_generator(z, level=100 * DEFINITION_LEVEL)

    def make_rule(word: Word, expr: Expr, value: Expr) -> Rule:
        difference = subtract_polynomials({Term(word): ONE}, algebra.expand(value))
        return Rule(difference, build_equation(build_expectation(expr), value))

    second_moment = z.cov if z.mean.is_ZeroMatrix else z.cov + z.mean * z.mean.T
    return Moments(
        generator,
        make_rule((generator,), z, z.mean),
        make_rule((generator, generator.T), z * z.T, second_moment),
    )
