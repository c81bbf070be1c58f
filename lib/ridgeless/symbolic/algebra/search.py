"""Proof search, from the cheapest strategy to the most expensive.

1. Reduce both sides to normal form, and compare them.
2. Multiply both sides by invertible matrices that cancel some inverses, and try again.
3. Derive lemmas by completion, and try again with those.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import sympy
from sympy import Expr

from ..inputs import LimitExceededError
from ..typed import Scalar, build_product, build_sum
from .completion import iter_lemmas
from .expand import Algebra
from .rewriting import Rewriter, Step
from .rules import Rule
from .words import Generator, Polynomial, Term, subtract_polynomials, to_summands

MAX_MULTIPLIERS, MAX_CLEARINGS = 4, 24


class Clearing(NamedTuple):
    """The inverses to cancel, innermost first: prefixes of words, suffixes, and scalars."""

    left: tuple[Generator, ...] = ()
    right: tuple[Generator, ...] = ()
    scalars: tuple[Generator, ...] = ()


@dataclass
class Derivation:
    """Steps from ``lhs`` and ``rhs`` to one polynomial. ``shared`` terms are not rewritten."""

    lhs: Expr
    rhs: Expr
    shared: Polynomial
    lhs_steps: list[Step]
    rhs_steps: list[Step]
    clearing: Clearing = Clearing()  # noqa: RUF009
    divisors: set[Expr] = field(default_factory=set)  #: Assumed non-zero in the steps.

    @property
    def residual(self) -> Polynomial:
        """The difference between the sides, which is empty for a proof."""
        return subtract_polynomials(self.lhs_steps[-1].terms, self.rhs_steps[-1].terms)

    @property
    def rules(self) -> list[Rule]:
        return [
            step.reason for step in self.lhs_steps + self.rhs_steps if isinstance(step.reason, Rule)
        ]


def find_proof(
    algebra: Algebra, lhs: Expr, rhs: Expr, constrained_symbols: set[Expr]
) -> Derivation | None:
    """Return a derivation of lhs = rhs, or None if the search finds none.

    A lemma may divide by a scalar that can be zero, such as ρ − τ, unless it contains one of
    ``constrained_symbols``. Both sides are continuous in any other symbol, so if they agree
    wherever that scalar is non-zero, they agree everywhere.
    """

    def may_divide(divisor: Expr) -> bool:
        return not divisor.free_symbols & constrained_symbols

    def iter_attempts(
        rules: list[Rule], max_attempts: int, rotate_scalars: bool
    ) -> Iterator[Derivation]:
        possibly_zero = {rule.divisor for rule in rules if may_divide(rule.divisor)} - {1}
        unconditional_rules = [rule for rule in rules if not rule.assumed_divisors]
        for rule_subset, divisors in [
            (unconditional_rules, set()),
            *[(rules, possibly_zero)] * bool(possibly_zero),
        ]:
            rewriter = Rewriter(rule_subset, algebra.moments, divisors, rotate_scalars)
            for proof in iter_proofs(algebra, rewriter, lhs, rhs, max_attempts):
                used_divisors = {
                    x for rule in proof.rules for x in (rule.divisor, *rule.assumed_divisors)
                }
                yield replace(proof, divisors=used_divisors & divisors)

    def iter_attempts_with_lemmas() -> Iterator[Derivation]:
        """Add lemmas in batches of growing size, and attempt a proof after each batch."""
        rules, lemma_iterator = list(algebra.rules), iter_lemmas(algebra.rules, may_divide)
        yield from iter_attempts(rules, 1, True)
        while batch := list(islice(lemma_iterator, 2 + (len(rules) - len(algebra.rules)) // 2)):
            rules += batch
            yield from iter_attempts(rules, 1, False)
        yield from iter_attempts(rules, MAX_CLEARINGS // 4, False)
        yield from iter_attempts(rules, 1, True)

    with suppress(LimitExceededError):
        short_rules = [rule for rule in algebra.rules if len(rule.polynomial) <= 2]
        candidates = list(iter_attempts(short_rules, 1, False)) or iter_attempts(
            algebra.rules, MAX_CLEARINGS, False
        )
        return min(candidates, key=_measure_proof, default=None) or next(
            iter_attempts_with_lemmas(), None
        )
    return None


def _measure_proof(proof: Derivation) -> tuple[int, ...]:
    """The sort key for proofs. It penalises clearing a short inverse, such as W⁻¹."""
    terms = [term for step in proof.lhs_steps + proof.rhs_steps for term in step.terms]
    short_count = sum(
        not generator.level for generators in proof.clearing for generator in generators
    )
    return len(proof.divisors), short_count, sum(len(term.generators) for term in terms)


def find_simplest_form(algebra: Algebra, expr: Expr) -> Polynomial:
    """Return the normal form, or a shorter one from lemmas whose divisors cannot be zero."""
    forms = [algebra.to_normal_form(algebra.expand(expr))]
    with suppress(LimitExceededError):
        derived_rules = list(iter_lemmas(algebra.rules, lambda divisor: divisor == 1))
        forms.append(
            Rewriter(algebra.rules + derived_rules, algebra.moments).to_normal_form(forms[0])
        )
    return min(forms, key=lambda terms: sum(len(term.generators) + 1 for term in terms))


def reduce_sides(algebra: Algebra, rewriter: Rewriter, lhs: Expr, rhs: Expr) -> Derivation:
    left, right = algebra.expand(lhs), algebra.expand(rhs)
    shared = {term: c for term, c in left.items() if right.get(term) == c}
    sides = (subtract_polynomials(side, shared) for side in (left, right))
    lhs_steps, rhs_steps = (
        [Step(side_terms, ()), *rewriter.derive_steps(side_terms)] for side_terms in sides
    )
    return Derivation(lhs, rhs, shared, lhs_steps, rhs_steps)


def iter_proofs(
    algebra: Algebra, rewriter: Rewriter, lhs: Expr, rhs: Expr, max_attempts: int = MAX_CLEARINGS
) -> Iterator[Derivation]:
    """Yield the direct proof if there is one, and otherwise proofs that clear inverses."""
    queue, seen, max_multipliers = deque([Clearing()]), set(), MAX_MULTIPLIERS
    while queue and max_attempts and sum(map(len, clearing := queue.popleft())) <= max_multipliers:
        max_attempts -= 1
        attempt = reduce_sides(
            algebra, rewriter, *(_clear_inverses(algebra, x, clearing) for x in (lhs, rhs))
        )
        if not attempt.residual:
            yield replace(attempt, clearing=clearing)
            max_multipliers = 2 if any(clearing) else 0  # one at each end is often shortest
        unvisited = [x for x in _extend_clearing(algebra, clearing, attempt) if x not in seen]
        seen.update(unvisited)
        queue += unvisited


def _extend_clearing(
    algebra: Algebra, clearing: Clearing, attempt: Derivation
) -> Iterator[Clearing]:
    """Yield each extension of ``clearing`` by an inverse that remains in ``attempt``."""
    remaining = attempt.residual or attempt.lhs_steps[0].terms | attempt.rhs_steps[0].terms

    def select_inverses(generators: list[Generator]) -> list[tuple[Generator]]:
        return [(x,) for x in dict.fromkeys(generators) if x in algebra.inverse_bases]

    left, right, scalars = clearing
    starts = select_inverses([term.word[0] for term in remaining if term.word])
    ends = select_inverses([term.word[-1] for term in remaining if term.word])
    yield from (Clearing(left + x, right, scalars) for x in starts)
    yield from (Clearing(left, right + x, scalars) for x in ends)
    for x in select_inverses(
        [x for term in remaining for x in term.generators if x.is_row and x.is_column]
    ):
        yield Clearing(left, right, scalars + x)


def _clear_inverses(algebra: Algebra, side: Expr, clearing: Clearing) -> Expr:
    """Multiply ``side`` by the bases of the inverses in ``clearing``, cancelling adjacent pairs."""

    def apply_multipliers(middle: Expr, clearing: Clearing) -> Expr:
        left, right, scalars = (
            [algebra.inverse_bases[x] for x in generators] for generators in clearing
        )
        scalars = [Scalar(scalar) if scalar.is_Matrix else scalar for scalar in scalars]
        full_product = build_product(*scalars, *reversed(left), middle, *right)
        factors = [
            x for x in sympy.Mul.make_args(full_product) if not isinstance(x, sympy.Identity)
        ]
        if side.is_Matrix and side.rows != 1 and not any(x.is_Matrix for x in factors):
            factors.append(sympy.Identity(side.rows))
        return build_product(*factors)

    terms = [(*_cancel_generators(term, clearing), c) for term, c in algebra.expand(side).items()]
    if all(uncancelled == clearing for _, uncancelled, _ in terms):
        return apply_multipliers(side, clearing) if terms and any(clearing) else side
    return build_sum(
        *(
            apply_multipliers(to_summands({term: c})[0], uncancelled)
            for term, uncancelled, c in terms
        )
    )


def _cancel_generators(term: Term, clearing: Clearing) -> tuple[Term, Clearing]:
    """Remove from both ``term`` and ``clearing`` the generators that cancel."""
    (word, scalars, over), (left, right, scalar_inverses) = term, clearing
    while left and word[:1] == left[:1]:
        word, left = word[1:], left[1:]
    while right and word[-1:] == right[:1]:
        word, right = word[:-1], right[1:]
    kept, unmatched = list(scalars), []
    for generator in scalar_inverses:
        if (generator,) in kept:
            kept.remove((generator,))
        else:
            unmatched.append(generator)
    return Term(word, tuple(kept), over), Clearing(left, right, tuple(unmatched))
