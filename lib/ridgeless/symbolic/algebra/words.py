"""Matrix expressions as noncommutative polynomials.

A *word* is a product of *generators*, such as Xᵀ G⁻¹ X. A *term* is a word times zero or more
traces, possibly inside an expectation. A *polynomial* maps each of its terms to a coefficient.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import sympy
from sympy import Expr, Identity

from ..inputs import LimitExceededError
from ..printing import PLAIN_TEXT
from ..symbols import RandomVector, build_expectation
from ..typed import Scalar, build_power, build_product, build_sum, build_transpose, get_shape

MAX_TERMS, MAX_WORD_LENGTH = 500, 120


TOO_MANY_TERMS = f"the expression expands to more than {MAX_TERMS} terms"


class Generator:
    """A matrix symbol, an inverse or an identity matrix, linked to its transpose ``T``.

    ``level`` defines an elimination order: a generator is greater than every word of lower levels,
    whatever its length, so the rules eliminate it where possible.
    """

    def __init__(
        self, expr: Expr, is_symmetric: bool, level: int = 0, transpose_of: Generator | None = None
    ) -> None:
        self.expr, self.level, self.is_transposed = expr, level, transpose_of is not None
        self.rows, self.cols = get_shape(expr)
        self.is_row, self.is_column = self.rows == 1, self.cols == 1
        self.is_identity = isinstance(expr, Identity)
        self.symbol: Expr = transpose_of.expr if transpose_of else expr
        self.random_vectors = frozenset(expr.atoms(RandomVector))  # an inverse may contain some
        name = PLAIN_TEXT.format_expression(self.symbol)
        self.sort_key = (name != "Sigma", name, self.is_transposed)  # textbooks put Σ first
        if is_symmetric or (self.is_row and self.is_column):
            self.T = self
        else:
            self.T = transpose_of or Generator(build_transpose(expr), False, level, self)


Word = tuple[Generator, ...]


class Term(NamedTuple):
    """The product of ``word`` and the traces of ``scalars``, averaged over ``over``.

    A 1×1 product is its own trace, so it is one of the ``scalars``. A scalar has no ``word``.
    """

    word: Word = ()
    scalars: tuple[Word, ...] = ()
    over: frozenset[RandomVector] = frozenset()

    @property
    def generators(self) -> Word:
        return sum(self.scalars, self.word)

    @property
    def random_vectors(self) -> frozenset[RandomVector]:
        return frozenset().union(*(generator.random_vectors for generator in self.generators))


Polynomial = dict[Term, Expr]
ONE = sympy.S.One
memoise = lru_cache(maxsize=20_000)


@lru_cache(maxsize=100)
def get_identity_word(size: Expr) -> Word:
    return () if size == 1 else (Generator(Identity(size), True),)


def join_words(*words: Word) -> Word:
    """Concatenate words, dropping redundant identity matrices."""
    word = sum(words, ())
    return tuple([x for x in word if not x.is_identity]) or word[:1]


def transpose_word(word: Word) -> Word:
    """(A B)ᵀ = Bᵀ Aᵀ."""
    return tuple([x.T for x in reversed(word)])


def list_rotations(word: Word) -> list[Word]:
    """Return the cyclic rotations of ``word``, itself first. They have the same trace."""
    return [word[i:] + word[:i] for i in range(len(word))]


@memoise
def get_term_key(term: Term) -> tuple:
    """Return the sort key of the term order, which is compatible with multiplication."""
    generators = [x for x in term.generators if not x.is_identity]
    levels = sorted([x.level for x in generators if x.level], reverse=True)
    transposes = sum([x.is_transposed for x in generators])
    return levels, len(generators), transposes, [x.sort_key for x in generators]


def get_word_key(word: Word) -> tuple:
    return get_term_key(Term(word))


@memoise
def list_equivalent_forms(scalar: Word) -> list[Word]:
    """Return the rotations and transposes that equal a trace or 1×1 product, least first."""
    orientations = [scalar, transpose_word(scalar)]
    forms = (
        orientations
        if scalar[0].is_row
        else [x for word in orientations for x in list_rotations(word)]
    )
    return sorted(forms, key=get_word_key)


def to_canonical_form(term: Term) -> Term:
    """Replace each scalar of ``term`` by its least equivalent form."""
    return normalise_term(
        term._replace(scalars=tuple([list_equivalent_forms(word)[0] for word in term.scalars]))
    )


def _split_scalar_factors(word: Word) -> tuple[Word, list[Word]]:
    """Split ``word`` into its matrix part and its 1×1 factors."""
    word = join_words(word)
    boundaries = sorted({0, len(word), *[i for i, x in enumerate(word) if x.is_row]})
    matrix: Word = ()
    scalar_factors = []
    for start, stop in pairwise(boundaries):
        if word[start].is_row and word[stop - 1].is_column:
            scalar_factors.append(word[start:stop])
        else:
            matrix += word[start:stop]
    return matrix, scalar_factors


@memoise
def normalise_term(term: Term) -> Term:
    """Move every 1×1 factor into ``scalars``, and sort those, since scalars commute."""
    if len(term.generators) > MAX_WORD_LENGTH:
        raise LimitExceededError(
            f"the expression expands to a product of over {MAX_WORD_LENGTH} factors"
        )
    word, scalars = _split_scalar_factors(term.word)
    for scalar in term.scalars:
        matrix_part, scalar_factors = _split_scalar_factors(scalar)
        scalars += [*scalar_factors, matrix_part] if matrix_part else scalar_factors
    return Term(
        word,
        tuple(sorted(scalars, key=get_word_key)),
        term.over and term.over & term.random_vectors,
    )


@memoise
def _factor_coefficient(coefficient: Expr) -> Expr:
    return sympy.factor(coefficient) if coefficient.has(sympy.Add) else coefficient


def sum_terms(terms: Iterable[tuple[Term, Expr]]) -> Polynomial:
    """Combine like terms, and drop those with a zero coefficient."""
    totals: Polynomial = {}
    for term, coefficient in terms:
        totals[term] = totals[term] + coefficient if term in totals else coefficient
    if len(totals) > MAX_TERMS:
        raise LimitExceededError(TOO_MANY_TERMS)
    return {
        term: c
        for term, raw in totals.items()
        if (c := _factor_coefficient(raw)) is not sympy.S.Zero
    }


def collect_terms(terms: Iterable[tuple[Term, Expr]]) -> Polynomial:
    """Normalise each term and combine like terms."""
    return sum_terms([(normalise_term(term), coefficient) for term, coefficient in terms])


def subtract_polynomials(left: Polynomial, right: Polynomial) -> Polynomial:
    return sum_terms([*left.items(), *[(term, -c) for term, c in right.items()]])


def transpose_polynomial(terms: Polynomial) -> Polynomial:
    return {term._replace(word=transpose_word(term.word)): c for term, c in terms.items()}


def _group_powers(word: Word) -> list[Expr]:
    return [build_power(generator.expr, len(list(run))) for generator, run in groupby(word)]


def _to_scalar_expression(scalar: Word) -> Expr:
    expr = build_product(*_group_powers(scalar))
    return (Scalar if scalar[0].is_row else sympy.Trace)(expr) if expr.is_Matrix else expr


def to_summands(terms: Polynomial) -> tuple[Expr, ...]:
    """Convert each term to a sympy expression."""
    result = []
    for term, coefficient in terms.items():
        factors = [
            _to_scalar_expression(word) ** len(list(run)) for word, run in groupby(term.scalars)
        ]
        factors += _group_powers(term.word)
        if term.over:
            over = [] if term.over == term.random_vectors else sorted(term.over, key=str)
            factors = [build_expectation(build_product(*factors), *over)]
        result.append(build_product(coefficient, *factors))
    return tuple(result)


def to_expression(terms: Polynomial, shape: tuple[Expr, Expr]) -> Expr:
    """Convert a polynomial to one sympy expression of the given ``shape``."""
    if shape == (1, 1):
        return sympy.Add(*(term.doit(deep=False) for term in to_summands(terms)))
    return build_sum(*to_summands(terms)) if terms else sympy.ZeroMatrix(*shape)
