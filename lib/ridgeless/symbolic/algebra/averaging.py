"""The expectation of a term, from the mean and the second moment of a random vector."""

from typing import NamedTuple

from sympy import Expr

from .rules import Rule, iter_matches
from .words import Generator, Term, Word, transpose_word


class Moments(NamedTuple):
    """The rules that replace z by E[z], zᵀ by its transpose, and z zᵀ by E[z zᵀ]."""

    z: Generator
    mean: Rule
    second_moment: Rule

    def get_degree(self, term: Term) -> int:
        """Return the degree of ``term`` in z, or 0 if it is not averaged over z."""
        return sum(x.symbol is self.z.symbol for x in term.generators) * (
            self.z.symbol in term.over
        )

    def apply_expectation(self, term: Term) -> list[tuple[Term, Expr]]:
        """Return the expectation of a term that is linear in z or contains the subword z zᵀ."""
        rules: dict[Word, Rule] = {(self.z, self.z.T): self.second_moment}
        if self.get_degree(term) == 1:
            rules = {(self.z,): self.mean, (self.z.T,): self.mean.to_transpose()}
        words = [term.word, *term.scalars]
        k, rule, start = next(
            (k, *match) for k, word in enumerate(words) for match in iter_matches(word, rules)
        )
        averaged = []
        for new, coefficient in rule.apply_at(words[k], start):
            words[k] = new.word
            averaged.append((Term(words[0], (*words[1:], *new.scalars), term.over), coefficient))
        return averaged

    def group_outer_product(self, term: Term) -> Term:
        """Rewrite a term of degree 2 in z so that it contains the subword z zᵀ.

        In a normalised term a vector can only end a column, begin a row, or do either in a 1×1
        factor.
        """
        column, row = self.z, self.z.T
        z_scalars = [w for w in term.scalars if column in w or row in w]
        other_scalars = tuple(w for w in term.scalars if w not in z_scalars)
        word = term.word

        def with_z_last(w: Word) -> Word:
            return w if w[-1] == column else transpose_word(w)

        def with_z_first(w: Word) -> Word:
            return w if w[0] == row else transpose_word(w)

        if len(z_scalars) == 2:  # (uᵀz)(wᵀz) = uᵀ z zᵀ w
            other_scalars += (with_z_last(z_scalars[0]) + with_z_first(z_scalars[1]),)
        elif z_scalars and column in word:  # z (wᵀz) = z zᵀ w
            i = word.index(column) + 1
            word = word[:i] + with_z_first(z_scalars[0]) + word[i:]
        elif z_scalars and row in word:  # (uᵀz) zᵀ = uᵀ z zᵀ
            i = word.index(row)
            word = word[:i] + with_z_last(z_scalars[0]) + word[i:]
        elif z_scalars:  # zᵀ A z = tr(A z zᵀ)
            other_scalars += (z_scalars[0][1:] + z_scalars[0][:1],)
        return Term(word, other_scalars, term.over)
