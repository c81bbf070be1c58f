"""Rewrite rules: equations oriented to replace their leading term by the other terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import sympy
from sympy import Expr

from ..printing import Phrase
from .words import (
    ONE,
    Polynomial,
    Term,
    Word,
    get_term_key,
    join_words,
    sum_terms,
    to_canonical_form,
    transpose_polynomial,
)


@dataclass(eq=False)
class Rule:
    """The equation ``polynomial`` = 0. Its 1×1 factors stay in its words, to allow overlaps."""

    polynomial: Polynomial
    reason: Phrase = ()
    #: A *lemma* is a rule derived by ``parents`` from the critical pair of the word ``overlap``.
    overlap: Word = ()
    parents: list[Rule] = field(default_factory=list)
    transpose_of: Rule | None = None

    @cached_property
    def leading_term(self) -> Term:
        return max(self.polynomial, key=get_term_key)

    @cached_property
    def replacement(self) -> Polynomial:
        """The polynomial that replaces ``leading_term``."""
        scale = -1 / self.polynomial[self.leading_term]
        return sum_terms(
            [
                (term, scale * self.polynomial[term])
                for term in sorted(self.polynomial, key=get_term_key)[:-1]
            ]
        )

    @cached_property
    def divisor(self) -> Expr:
        """The factor of the leading coefficient that may be zero."""
        factors = sympy.Mul.make_args(sympy.numer(self.polynomial[self.leading_term]))
        return sympy.Mul(*(factor for factor in factors if factor.is_zero is not False))

    @cached_property
    def assumed_divisors(self) -> set[Expr]:
        """The divisors that were assumed non-zero in deriving a lemma."""
        return {
            x for parent in self.parents for x in (parent.divisor, *parent.assumed_divisors)
        } - {ONE}

    def to_transpose(self) -> Rule:
        return Rule(
            transpose_polynomial(self.polynomial), self.reason, self.overlap, self.parents, self
        )

    def apply_at(self, word: Word, start: int) -> list[tuple[Term, Expr]]:
        """Return the terms that result from applying the rule to ``word`` at index ``start``."""
        prefix, suffix = word[:start], word[start + len(self.leading_term.word) :]
        return [
            (Term(join_words(prefix, t.word, suffix), t.scalars), c)
            for t, c in self.replacement.items()
        ]


def iter_matches[T](word: Word, patterns: Mapping[Word, T]) -> Iterator[tuple[T, int]]:
    """Yield the value and start index of each key of ``patterns`` that is a subword of ``word``."""
    max_length = max(map(len, patterns), default=0)
    for start in range(len(word)):
        for stop in range(start + 1, min(start + max_length, len(word)) + 1):
            if word[start:stop] in patterns:
                yield patterns[word[start:stop]], start


def find_scalar_index(word: Word) -> int | None:
    """Return the index at which a 1×1 factor can be inserted in ``word``, or None."""
    row_indices = [i for i, generator in enumerate(word) if generator.is_row]
    return row_indices[0] if row_indices else len(word) if not word or word[-1].is_column else None


def inline_scalars(terms: Polynomial) -> Polynomial:
    """Move each term's 1×1 factors from ``scalars`` into its word, where the shapes allow."""

    def inline_term(term: Term) -> Term:
        if (i := find_scalar_index(term.word)) is None:
            return term
        scalar_factors = sum((word for word in term.scalars if word[0].is_row), ())
        traces = tuple(word for word in term.scalars if not word[0].is_row)
        return Term(term.word[:i] + scalar_factors + term.word[i:], traces)

    return sum_terms([(inline_term(to_canonical_form(term)), c) for term, c in terms.items()])
