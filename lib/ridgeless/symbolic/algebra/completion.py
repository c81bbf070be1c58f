"""Derive lemmas by Knuth–Bendix completion, which computes a noncommutative Gröbner basis.

If a suffix of one rule's leading word is a prefix of another's, their overlap can be rewritten in
two ways: a critical pair. If its normal forms differ, their difference is a new rule. With Q = (XᵀX
+ ρI)⁻¹ and R = (XXᵀ + ρI)⁻¹, the overlap Q Xᵀ X Xᵀ R gives Q Xᵀ = Xᵀ R. Completion may not
terminate, so it takes the shortest overlaps first and stops at ``MAX_LEMMAS`` or
``MAX_REWRITE_COST``.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import count

from sympy import Expr

from .rules import Rule, iter_matches
from .words import Polynomial, Term, Word, get_term_key, subtract_polynomials, sum_terms

MAX_OVERLAP_LENGTH, MAX_LEMMAS = 12, 40
MAX_REWRITE_COST = 3000  # rule applications, each weighted by the rule's number of terms

Redex = tuple[Rule, int]  # a rule, and the index in a word at which its leading word matches


def iter_lemmas(rules: list[Rule], may_divide: Callable[[Expr], bool]) -> Iterator[Rule]:
    """Yield consequences of ``rules``, dividing only by what ``may_divide`` accepts."""
    rules_by_word: dict[Word, Rule] = {}
    queue: list[tuple[int, int, Word, Redex, Redex]] = []
    tie_breaker = count()

    def add_rule(rule: Rule) -> None:
        if (
            not rule.leading_term.word
            or any(t.scalars for t in rule.polynomial)
            or not may_divide(rule.divisor)
        ):
            return
        for other in [*rules_by_word.values(), rule]:
            for word, first, second in [*_iter_overlaps(rule, other), *_iter_overlaps(other, rule)]:
                if len(word) <= MAX_OVERLAP_LENGTH:
                    heapq.heappush(queue, (len(word), next(tie_breaker), word, first, second))
        for word in [
            word
            for word in rules_by_word
            if any(iter_matches(word, {rule.leading_term.word: rule}))
        ]:
            del rules_by_word[word]  # redundant, given its critical pair with the new rule
        rules_by_word[rule.leading_term.word] = rule

    for rule in rules:
        add_rule(rule)
    lemma_count = rewrite_cost = 0
    while queue and lemma_count < MAX_LEMMAS and rewrite_cost < MAX_REWRITE_COST:
        *_, word, first, second = heapq.heappop(queue)
        critical_pair = [sum_terms(rule.apply_at(word, start)) for rule, start in (first, second)]
        difference, applied_rules = _reduce_polynomial(
            subtract_polynomials(*critical_pair), rules_by_word
        )
        rewrite_cost += sum(len(rule.polynomial) for rule in (first[0], second[0], *applied_rules))
        if difference:
            lemma = Rule(
                difference,
                overlap=word,
                parents=list(dict.fromkeys([first[0], second[0], *applied_rules])),
            )
            transposed_lemma = lemma.to_transpose()
            add_rule(lemma)
            yield lemma
            if (
                transposed_lemma.leading_term != lemma.leading_term
                and _reduce_polynomial(transposed_lemma.polynomial, rules_by_word)[0]
            ):
                add_rule(transposed_lemma)
                yield transposed_lemma
            lemma_count += 1


def _iter_overlaps(first: Rule, second: Rule) -> Iterator[tuple[Word, Redex, Redex]]:
    """Yield each overlap that starts with ``first``'s leading word, with its two redexes."""
    left, right = first.leading_term.word, second.leading_term.word
    for start in range(first is second, len(left)):
        if left[start : start + len(right)] == right[: len(left) - start]:
            yield left + right[len(left) - start :], (first, 0), (second, start)


def _reduce_polynomial(
    terms: Polynomial, rules_by_word: dict[Word, Rule]
) -> tuple[Polynomial, list[Rule]]:
    """Reduce ``terms`` to normal form. Return it and the rules that were applied."""
    irreducible: dict[Term, Expr] = {}
    applied_rules = []
    while terms:
        term = max(terms, key=get_term_key)
        remaining = [(other, c) for other, c in terms.items() if other != term]
        if redex := next(iter_matches(term.word, rules_by_word), None):
            rule, start = redex
            applied_rules.append(rule)
            remaining += [(new, terms[term] * c) for new, c in rule.apply_at(term.word, start)]
        else:
            irreducible[term] = terms[term]
        terms = sum_terms(remaining)
    return irreducible, applied_rules
