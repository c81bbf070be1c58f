"""Format a derivation: abbreviations for long inverses, lemmas, and one chain of equations."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from string import ascii_lowercase

import sympy
from sympy import Expr

from ..printing import (
    INDENT,
    LATEX,
    PLAIN_TEXT,
    Phrase,
    build_equation,
    estimate_width,
    get_summands,
)
from ..proof import EQUALS, PAGE_WIDTH, Line
from ..symbols import Expected, RandomVector
from ..typed import build_product, has_matrix, is_inverse
from .abbreviations import Abbreviations
from .expand import Algebra
from .rewriting import CYCLIC, TRANSPOSE, Rewriter, Step
from .rules import Rule
from .search import Clearing, Derivation, iter_proofs
from .words import ONE, Term, collect_terms, subtract_polynomials, to_expression, to_summands

MULTIPLY_OUT, TIDY_REASON = "multiply out", ("tidy up",)


def format_derivation(algebra: Algebra, lhs: Expr, rhs: Expr, proof: Derivation) -> list[Line]:
    """Return the lines of the proof of lhs = rhs."""
    labels: dict[Rule, str] = {}
    lemma_lines = [line for rule in proof.rules for line in _format_lemma(algebra, rule, labels)]
    first = _format_side(algebra, proof.lhs, proof, proof.lhs_steps, labels)
    second = _format_side(algebra, proof.rhs, proof, proof.rhs_steps, labels)
    # It is easier to follow a simplification than the reverse, so start where there is more to do.
    if len(second) > len(first) + (0 if any(proof.clearing) else 2):
        first, second = second, first
    chain = _merge_trivial_steps(first + _reverse_steps(second))

    abbreviations = Abbreviations(algebra, lemma_lines + chain, [lhs, rhs])
    chain = _merge_trivial_steps([abbreviations.apply_to(line) for line in chain])
    if len(chain) == 1:
        chain.append(abbreviations.apply_to(second[0])._replace(reason=("the same as typed",)))
    lines = [*abbreviations.definitions, *map(abbreviations.apply_to, lemma_lines)]
    if any(proof.clearing):
        multipliers = map(abbreviations.apply_to, _format_multipliers(algebra, proof.clearing))
        lines = [*_format_claim(lhs, rhs), *lines, *multipliers]
    lines += [chain[0]._replace(prefix=()), *chain[1:]]
    for divisor in sorted(proof.divisors, key=str):
        lines.append(
            Line(("and by continuity, also where ", *build_equation(divisor, sympy.S.Zero)))
        )
    return lines


def _format_claim(lhs: Expr, rhs: Expr) -> list[Line]:
    if estimate_width(LATEX.format_phrase(build_equation(lhs, rhs))) < PAGE_WIDTH * 0.7:
        return [Line(("to show ", *build_equation(lhs, rhs)))]
    return [Line(("to show ",), get_summands(lhs)), Line((INDENT, *EQUALS), get_summands(rhs))]


def _format_lemma(algebra: Algebra, rule: Rule, labels: dict[Rule, str]) -> Iterator[Line]:
    """Yield a labelled lemma after its dependencies. Its transpose has the same label."""
    original = rule.transpose_of or rule
    if original in labels or not rule.overlap:
        return
    scale = sympy.numer(rule.polynomial[rule.leading_term]) if rule.divisor != 1 else ONE
    rows, cols = rule.overlap[0].rows, rule.overlap[-1].cols
    shape = (rows, cols) if rule is original else (cols, rows)
    left = to_expression(collect_terms([(rule.leading_term, scale)]), shape)
    right = to_expression(
        collect_terms([(term, scale * c) for term, c in rule.replacement.items()]), shape
    )
    if any(iter_proofs(algebra, Rewriter(algebra.rules, algebra.moments), left, right)):
        reason: Phrase = ("clear the inverses",)
    else:
        for parent in rule.parents:
            yield from _format_lemma(algebra, parent, labels)
        reason = ("work out ", build_product(*(x.expr for x in rule.overlap)), " twice")
    cycle, label_index = divmod(len(labels), len(ascii_lowercase))
    labels[original] = f"({ascii_lowercase[label_index] * (cycle + 1)})"
    yield Line((f"{labels[original]} ", left, " = "), get_summands(right), reason)


def _format_multipliers(algebra: Algebra, clearing: Clearing) -> Iterator[Line]:
    left, right, scalars = (
        [algebra.inverse_bases[x] for x in generators] for generators in clearing
    )
    parts = [("", scalars), (" on the left", left[::-1]), (" on the right", right)]
    multipliers = [(build_product(*factors), position) for position, factors in parts if factors]
    for k, (multiplier, position) in enumerate(multipliers):
        ending = ":" if k == len(multipliers) - 1 else ","
        yield Line(("and by " if k else "multiply by ", multiplier, position + ending))


def _format_side(
    algebra: Algebra, expr: Expr, derivation: Derivation, steps: list[Step], labels: dict[Rule, str]
) -> list[Line]:
    """Return the lines from ``expr`` to its normal form."""
    lines = [Line(EQUALS, get_summands(expr))]
    leading_shared = dict(
        takewhile(lambda item: item[0] in derivation.shared, algebra.expand(expr).items())
    )
    for terms, reason in steps:
        if isinstance(reason, Rule):
            label = labels.get(reason.transpose_of or reason)
            reason = (f"by {label}",) if label else reason.reason
        line_summands = (
            to_summands(leading_shared)
            + to_summands(terms)
            + to_summands(subtract_polynomials(derivation.shared, leading_shared))
        )
        lines.append(Line(EQUALS, line_summands, reason or _describe_expansion(algebra, expr)))
    return _merge_trivial_steps(lines, is_one_way=True)


def _describe_expansion(algebra: Algebra, expr: Expr) -> Phrase:
    """Return the reason for the first step, which expands ``expr``."""
    products = expr.atoms(sympy.Mul, sympy.Pow, sympy.MatPow)
    bases = {e.base for e in products if is_inverse(e) and has_matrix(e)}
    operations = {
        "substitute": any(algebra.expand(s) != {Term(): s} for s in expr.atoms(sympy.Symbol)),
        "average": any(e.has(Expected) and _count_random_factors(e) > 1 for e in products),
        "simplify the inverse": bool(bases - {*algebra.inverse_bases.values(), *algebra.aliases}),
        "transpose": any(e.arg.is_Mul or e.arg.is_Add for e in expr.atoms(sympy.Transpose)),
        MULTIPLY_OUT: _has_nested_sum(expr),
    }
    applied = [operation for operation, is_applied in operations.items() if is_applied]
    if MULTIPLY_OUT in applied and "transpose" in applied:  # implied by the expansion
        applied.remove("transpose")
    return (", ".join(applied),) if applied else TIDY_REASON


def _count_random_factors(expr: Expr) -> int:
    if not expr.is_Mul:
        return 2 * expr.base.has(RandomVector)
    return sum(factor.has(RandomVector) for factor in expr.args)


def _has_nested_sum(expr: Expr, is_nested: bool = False) -> bool:
    """Whether a sum is nested in an operation other than an inverse."""
    if expr.is_symbol or is_inverse(expr) or not has_matrix(expr):
        return False
    if expr.is_Add and is_nested:
        return True
    return any(_has_nested_sum(arg, not expr.is_Add) for arg in expr.args)


def _get_line_key(line: Line) -> list[str]:
    """Return a key for ``line`` that ignores brackets and the order of its summands."""
    terms = PLAIN_TEXT.format_summands(line.summands or ())
    return sorted(re.sub(r"[ (]|\)(?!\^)|^\+", "", term) for term in terms)


def _remove_cycles(lines: list[Line]) -> list[Line]:
    """Remove each sequence of steps that returns to an earlier line."""
    kept: list[Line] = []
    keys: list[list[str]] = []
    for line in lines:
        if (key := _get_line_key(line)) in keys:
            del kept[keys.index(key) + 1 :], keys[keys.index(key) + 1 :]
        else:
            kept.append(line)
            keys.append(key)
    return kept


def _reverse_steps(lines: list[Line]) -> list[Line]:
    """Reverse the steps, omitting the last line."""
    reversed_steps = []
    for line, (*_, reason) in pairwise(lines):
        if PLAIN_TEXT.format_phrase(reason).endswith(MULTIPLY_OUT):
            reason = ("collect terms",)
        reversed_steps.append(line._replace(reason=reason))
    return reversed_steps[::-1]


def _merge_trivial_steps(lines: list[Line], is_one_way: bool = False) -> list[Line]:
    """Merge each trivial step into the next."""
    last, lines = lines[-1], _remove_cycles(lines)
    lines[-1] = lines[-1]._replace(summands=last.summands) if len(lines) > 1 else lines[-1]
    has_many_rotations = [line.reason for line in lines].count(CYCLIC) > 2
    kept = lines[:1]
    for line in lines[1:]:
        previous_reason = kept[-1].reason if len(kept) > 1 else None
        # Keep the common normal form of the two sides if it has several terms.
        may_merge = (
            is_one_way or line.reason in (CYCLIC, TRANSPOSE) or len(kept[-1].summands or ()) < 2
        )
        if previous_reason and (
            previous_reason == TIDY_REASON
            or (may_merge and _is_same_rule(previous_reason, line.reason))
        ):
            kept[-1] = line
        elif previous_reason and line.reason == TIDY_REASON:
            kept[-1] = line._replace(reason=previous_reason)
        elif previous_reason == CYCLIC and has_many_rotations:
            kept[-1] = line._replace(reason=("rotate, ", *line.reason))
        else:
            kept.append(line)
    return kept


def _is_same_rule(first: Phrase, second: Phrase) -> bool:
    """G G⁻¹ = I and G⁻¹ G = I count as one."""
    return sorted(PLAIN_TEXT.format_phrase(first)) == sorted(PLAIN_TEXT.format_phrase(second))
