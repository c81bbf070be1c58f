"""Reduction by rewrite rules. Each step replaces a polynomial by an equal one, with a reason.

A polynomial that no step changes is in *normal form*. Two polynomials with the same normal form are
equal.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import sympy
from sympy import Expr

from ..printing import Phrase, build_equation
from .averaging import Moments
from .rules import Rule, find_scalar_index, iter_matches
from .words import (
    ONE,
    Polynomial,
    Term,
    Word,
    collect_terms,
    get_term_key,
    get_word_key,
    list_equivalent_forms,
    list_rotations,
    normalise_term,
    sum_terms,
    to_canonical_form,
    transpose_word,
)

CYCLIC: Phrase = ("the trace is cyclic",)
TRANSPOSE: Phrase = ("transpose a number",)


class Step(NamedTuple):
    terms: Polynomial
    reason: Rule | Phrase


class Rewrite(NamedTuple):
    """The next rewrite of one term, which is optionally ``regrouped`` and then becomes ``terms``.

    All the rewrites with the lowest ``priority`` value are applied together, in one step.
    """

    priority: tuple[int, ...]
    terms: list[tuple[Term, Expr]]
    reason: Rule | Phrase
    regrouped: Term | None = None
    regroup_reason: Phrase = CYCLIC


class Position(NamedTuple):
    """A decomposition of a term into a ``word`` to match rules against, and its ``context``."""

    word: Word
    context: Term
    is_scalar: bool
    is_rotated: bool = False

    def with_word(self, new: Term) -> Term:
        scalars = self.context.scalars + new.scalars
        if self.is_scalar:
            return self.context._replace(scalars=(*scalars, new.word))
        return Term(new.word, scalars, self.context.over)


class Rewriter:
    """Applies ``rules``, dividing by nothing that may be zero apart from ``divisors``.

    With ``rotate_scalars`` it also matches uᵀAu as tr(A u uᵀ), which makes proofs harder to read.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        moments: Sequence[Moments],
        divisors: Iterable[Expr] = (),
        rotate_scalars: bool = False,
    ) -> None:
        self.moments, self.divisors, self.rotate_scalars = moments, {ONE, *divisors}, rotate_scalars
        self.rules: dict[Word, list[tuple[int, Rule]]] = defaultdict(list)
        for rule_index, rule in enumerate(rules):
            self.rules[rule.leading_term.word].append((rule_index, rule))
        self.max_insertions = min(
            2, max((sum(x.is_row for x in w[1:]) for w in self.rules), default=0)
        )
        self._get_rewrite = cache(self._find_rewrite)

    def derive_steps(self, terms: Polynomial) -> list[Step]:
        """Return the steps from ``terms`` to its normal form."""
        steps = []
        while rewrites := {
            t: rewrite for t, c in terms.items() if (rewrite := self._get_rewrite(t, c))
        }:
            first = min(rewrites.values(), key=lambda rewrite: rewrite.priority)
            rewrites = {
                term: rewrite
                for term, rewrite in rewrites.items()
                if rewrite.priority == first.priority
            }
            if first.regrouped:
                new = {term: rewrite.regrouped or term for term, rewrite in rewrites.items()}
                regrouped_terms = sum_terms([(new.get(term, term), c) for term, c in terms.items()])
                steps.append(Step(regrouped_terms, first.regroup_reason))
            terms = collect_terms(
                (new, c * factor)
                for term, c in terms.items()
                for new, factor in (rewrites[term].terms if term in rewrites else [(term, ONE)])
            )
            steps.append(Step(terms, first.reason))
        for term in terms:
            for moments in self.moments:
                if degree := moments.get_degree(term):
                    raise ValueError(
                        f"the expectation has a term of degree {degree} in {moments.z.symbol}, "
                        "and only its mean and covariance are known"
                    )
        return steps

    def to_normal_form(self, terms: Polynomial) -> Polynomial:
        steps = self.derive_steps(terms)
        return steps[-1].terms if steps else terms

    def _find_rewrite(self, term: Term, coefficient: Expr) -> Rewrite | None:
        def make_rewrite(priority: int, scalars: list[Word], reason: Phrase) -> Rewrite | None:
            new = normalise_term(term._replace(scalars=tuple(scalars)))
            return Rewrite((priority,), [(new, ONE)], reason) if new != term else None

        row_first = [next((w for w in list_rotations(s) if w[0].is_row), s) for s in term.scalars]
        rotated = [
            s if s[0].is_row else min(list_rotations(s), key=get_word_key) for s in term.scalars
        ]
        return (
            make_rewrite(0, row_first, CYCLIC)
            or min(
                self._iter_rule_rewrites(term, coefficient),
                key=lambda rewrite: rewrite.priority,
                default=None,
            )
            or _rewrite_identity_trace(term)
            or self._rewrite_expectation(term)
            or make_rewrite(4, rotated, CYCLIC)
            or make_rewrite(
                5, [list_equivalent_forms(scalar)[0] for scalar in term.scalars], TRANSPOSE
            )
        )

    def _iter_rule_rewrites(self, term: Term, coefficient: Expr) -> Iterator[Rewrite]:
        """Yield each rule application that decreases ``term`` in the term order."""
        for position in _iter_positions(term, self.max_insertions, self.rotate_scalars):
            scalar_matches = [] if position.is_scalar else [(self.rules.get((), []), 0)]
            for rules, start in [*scalar_matches, *iter_matches(position.word, self.rules)]:
                for rule_index, rule in rules:
                    quotient = _divide_by_scalars(position.context, rule.leading_term.scalars)
                    if quotient is None or not self._may_divide(coefficient, rule.divisor):
                        continue
                    replaced, divided = (
                        rule.apply_at(position.word, start),
                        position._replace(context=quotient),
                    )
                    terms = [(divided.with_word(new), c) for new, c in replaced]
                    if all(_is_simpler(normalise_term(new), term) for new, _ in terms):
                        regrouped = position.with_word(Term(position.word))
                        # Prefer rules that give a single term, and then unrotated matches.
                        priority = 1, len(terms) > 1, position.is_rotated, rule_index
                        yield Rewrite(
                            priority, terms, rule, regrouped if position.is_rotated else None
                        )

    def _may_divide(self, coefficient: Expr, divisor: Expr) -> bool:
        if divisor in self.divisors:
            return True
        return sympy.denom(sympy.factor(coefficient / divisor)).is_zero is False

    def _rewrite_expectation(self, term: Term) -> Rewrite | None:
        """Take the expectation over each vector in turn, of the linear terms first."""
        for k, moments in enumerate(self.moments):
            if (degree := moments.get_degree(term)) == 1:
                return Rewrite((3, k, 1), moments.apply_expectation(term), moments.mean.reason)
            if degree == 2:
                new, z = moments.group_outer_product(term), moments.z.expr
                terms, regroup_reason = moments.apply_expectation(new), ("regroup to get ", z * z.T)
                return Rewrite((3, k, 2), terms, moments.second_moment.reason, new, regroup_reason)
        return None


def _is_simpler(new: Term, old: Term) -> bool:
    """Compare canonical forms; otherwise a rule and a rotation could form an infinite loop."""
    return get_term_key(to_canonical_form(new)) < get_term_key(to_canonical_form(old))


def _divide_by_scalars(term: Term, scalars: tuple[Word, ...]) -> Term | None:
    """Divide ``term`` by ``scalars``. Return None unless they are all factors of it."""
    if Counter(scalars) - Counter(term.scalars):
        return None
    return term._replace(scalars=tuple((Counter(term.scalars) - Counter(scalars)).elements()))


def _iter_positions(term: Term, max_insertions: int, rotate_scalars: bool) -> Iterator[Position]:
    """Yield the positions for the term's word, and for each rotation of each scalar."""
    yield from _iter_insertions(Position(term.word, term._replace(word=()), False), max_insertions)
    for k, scalar in enumerate(term.scalars):
        context = term._replace(scalars=term.scalars[:k] + term.scalars[k + 1 :])
        if scalar[0].is_row:
            yield from _iter_insertions(Position(scalar, context, True), max_insertions)
        if rotate_scalars or not scalar[0].is_row:
            yield from (Position(w, context, True, w != scalar) for w in list_rotations(scalar))


def _iter_insertions(position: Position, count: int) -> Iterator[Position]:
    """Insert up to ``count`` 1×1 factors in the word, so that (uᵀv) A u matches A u uᵀ v."""
    yield position
    word, scalars = position.word, position.context.scalars
    if count and word and (i := find_scalar_index(word)) is not None:
        for k, scalar in enumerate(scalars):
            context = position.context._replace(scalars=scalars[:k] + scalars[k + 1 :])
            for factor in dict.fromkeys([scalar, transpose_word(scalar)] * scalar[0].is_row):
                extended = position._replace(word=word[:i] + factor + word[i:], context=context)
                yield from _iter_insertions(extended, count - 1)


def _rewrite_identity_trace(term: Term) -> Rewrite | None:
    for k, (generator, *_) in enumerate(term.scalars):
        if generator.is_identity:
            quotient = term._replace(scalars=term.scalars[:k] + term.scalars[k + 1 :])
            reason = build_equation(sympy.Trace(generator.expr), generator.rows)
            return Rewrite(
                (2, *map(ord, str(generator.rows))), [(quotient, generator.rows)], reason
            )
    return None
