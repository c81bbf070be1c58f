"""Expand a sympy expression to a polynomial. Raise ValueError if it may be undefined."""

import itertools
from functools import reduce

import sympy
from sympy import Expr, Identity, MatrixExpr, MatrixSymbol

from ..inputs import LimitExceededError
from ..printing import PLAIN_TEXT, Phrase, build_equation, get_summands
from ..symbols import Expected, RandomVector, Symmetric
from ..typed import (
    Scalar,
    build_power,
    build_product,
    build_transpose,
    get_shape,
    has_matrix,
    is_inverse,
)
from .averaging import Moments
from .inverses import Invertibility
from .rewriting import Rewriter
from .rules import Rule, inline_scalars
from .words import (
    MAX_TERMS,
    ONE,
    TOO_MANY_TERMS,
    Generator,
    Polynomial,
    Term,
    collect_terms,
    get_identity_word,
    join_words,
    subtract_polynomials,
    sum_terms,
    to_expression,
    transpose_polynomial,
)

MAX_MATRIX_EXPONENT = 50


class Algebra:
    """The generators and rewrite rules of one claim. Expanding an inverse adds to both.

    ``smaller_size`` is the lesser of the sizes n and p.
    """

    def __init__(self, smaller_size: Expr) -> None:
        self.smaller_size = smaller_size
        self.generators: dict[Expr, Generator] = {}
        self.inverse_bases: dict[Generator, Expr] = {}  #: Maps each inverse to its base.
        #: Maps a matrix to the generator of an equal matrix's inverse, and the justification.
        self.aliases: dict[Expr, tuple[Generator, Phrase]] = {}
        self.rules: list[Rule] = []
        self.moments: list[Moments] = []
        self.definitions: dict[Expr, Expr] = {}  #: Substitutions for scalar symbols.
        self._expanded: dict[Expr, Polynomial] = {}
        self.invertibility = Invertibility(self.expand, self.to_normal_form)
        self._inverses: list[tuple[Polynomial, Generator]] = []
        self._level_counter = itertools.count(1)

    def get_generator(
        self, symbol: MatrixSymbol, level: int = 0, is_symmetric: bool = False
    ) -> Generator:
        if symbol not in self.generators:
            self.generators[symbol] = Generator(
                symbol, is_symmetric or isinstance(symbol, Symmetric), level
            )
        return self.generators[symbol]

    def add_rules(self, *rules: Rule) -> None:
        """Add each rule and its transpose, unless already present."""
        for rule in [*rules, *(rule.to_transpose() for rule in rules)]:
            if rule.polynomial and all(rule.polynomial != old.polynomial for old in self.rules):
                self.rules.append(rule)

    def to_normal_form(self, terms: Polynomial) -> Polynomial:
        return Rewriter(self.rules, self.moments).to_normal_form(terms)

    def expand(self, expr: Expr) -> Polynomial:
        """Expand ``expr`` to a polynomial, with memoisation."""
        if expr not in self._expanded:
            _check_shapes(expr)
            self._expanded[expr] = self._expand_node(expr)
        return self._expanded[expr]

    def _expand_node(self, expr: Expr) -> Polynomial:
        if expr in self.definitions:
            return self.expand(self.definitions[expr])
        match expr:
            case sympy.ZeroMatrix():
                return {}
            case Identity():
                return {Term(get_identity_word(expr.rows)): ONE}
            case MatrixSymbol():
                return collect_terms([(Term((self.get_generator(expr),)), ONE)])
            case sympy.Add():  # includes MatAdd
                return sum_terms(
                    [item for x in get_summands(expr) for item in self.expand(x).items()]
                )
            case sympy.Mul():  # includes MatMul
                return reduce(self._multiply_polynomials, map(self.expand, expr.args))
            case sympy.Pow() | sympy.MatPow() if expr.exp.is_Integer:  # includes Inverse
                if abs(expr.exp) > MAX_MATRIX_EXPONENT:
                    raise LimitExceededError(
                        f"the exponent {expr.exp} exceeds the limit of {MAX_MATRIX_EXPONENT}"
                    )
                base = self._expand_inverse(expr.base) if expr.exp < 0 else self.expand(expr.base)
                unit = {Term(get_identity_word(get_shape(expr)[0])): ONE}
                return reduce(self._multiply_polynomials, [base] * abs(int(expr.exp)), unit)
            case sympy.Transpose():
                return transpose_polynomial(self.expand(expr.arg))
            case sympy.Trace() | Scalar():
                terms = self.expand(expr.args[0]).items()
                return collect_terms((Term((), (*t.scalars, t.word), t.over), c) for t, c in terms)
            case Expected():
                return self._expand_expectation(expr.args[0], frozenset(expr.args[1:]))
            case sympy.MatrixBase():
                raise ValueError("this matrix has explicit entries; use prove_entrywise for it")
        if expr.is_real is False and not has_matrix(expr):
            raise ValueError(f"unsupported expression {expr}: every matrix and scalar must be real")
        if expr.is_Symbol or (not has_matrix(expr) and expr.is_finite):
            return sum_terms([(Term(), expr)])
        raise ValueError(
            f"unsupported expression {expr}; the prover supports sums, products, transposes, "
            "integer powers, traces and expectations"
        )

    def _multiply_polynomials(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if len(left) * len(right) > 4 * MAX_TERMS:
            raise LimitExceededError(TOO_MANY_TERMS)
        pairs = itertools.product(left, right)
        if any(
            (s.over or t.over) and (s.over & t.random_vectors or t.over & s.random_vectors)
            for s, t in pairs
        ):
            # E[z] zᵀ is not E[z zᵀ], so evaluate these expectations before multiplying.
            left, right = self.to_normal_form(left), self.to_normal_form(right)
        return collect_terms(
            (Term(s.word + t.word, s.scalars + t.scalars, s.over | t.over), left[s] * right[t])
            for s, t in itertools.product(left, right)
        )

    def _expand_expectation(self, operand: Expr, over: frozenset[RandomVector]) -> Polynomial:
        terms = self.expand(operand)
        for generator in (x for term in terms for x in term.generators if x in self.inverse_bases):
            if generator.random_vectors & (over or generator.random_vectors):
                raise ValueError(
                    f"the expectation of {PLAIN_TEXT.format_expression(generator.expr)} needs "
                    "more than a mean and a covariance"
                )
        return collect_terms(
            (t._replace(over=t.over | (over or t.random_vectors)), c) for t, c in terms.items()
        )

    def _expand_inverse(self, base: Expr) -> Polynomial:
        self.invertibility.require_invertible(base)
        steps = Rewriter(self.rules, self.moments).derive_steps(self.expand(base))
        terms = steps[-1].terms if steps else self.expand(base)
        if not terms:
            raise ValueError(
                f"cannot invert {PLAIN_TEXT.format_expression(base)}: the assumptions make it zero"
            )
        (term, coefficient), *others = terms.items()
        if not others and not term.scalars and all(x.rows == x.cols for x in term.word):
            # An invertible product of square matrices has invertible factors: (A B)⁻¹ = B⁻¹ A⁻¹.
            factors = map(self._invert_generator, reversed(term.word))
            return reduce(self._multiply_polynomials, factors, {Term(): 1 / coefficient})
        Q = self._get_inverse_generator(
            to_expression(terms, get_shape(base)) if steps else base, terms
        )
        if Q.expr != build_power(base, -1):
            reasons = [step.reason.reason for step in steps if isinstance(step.reason, Rule)]
            self.aliases[base] = (
                Q,
                reasons[0] if len(set(reasons)) == 1 else ("simplify" if reasons else "rearrange",),
            )
        return collect_terms([(Term((Q,)), ONE)])

    def _invert_generator(self, generator: Generator) -> Polynomial:
        monomial = {Term((generator,)): ONE}
        if generator in self.inverse_bases:
            return self.expand(self.inverse_bases[generator])
        if generator.is_identity:
            return monomial
        return {Term((self._get_inverse_generator(generator.expr, monomial),)): ONE}

    def _get_inverse_generator(self, base: Expr, terms: Polynomial) -> Generator:
        """Return the generator Q for the inverse of ``base``, whose normal form A is ``terms``."""
        transposed_terms = self.to_normal_form(transpose_polynomial(terms))
        for known_terms, generator in self._inverses:
            if known_terms in (terms, transposed_terms):
                return generator if known_terms == terms else generator.T
        size, is_short = get_shape(base)[0], build_transpose(base).is_symbol or base.is_symbol
        Q = Generator(
            build_power(base, -1),
            transposed_terms == terms,
            0 if is_short else self.allocate_level(size),
        )
        self._inverses.append((terms, Q))
        self.declare_inverse(Q, base)

        A, unit = inline_scalars(terms).items(), {Term(get_identity_word(size)): ONE}
        AQ = {term._replace(word=join_words(term.word, (Q,))): c for term, c in A}
        QA = {term._replace(word=join_words((Q,), term.word)): c for term, c in A}
        self.add_rules(
            Rule(
                subtract_polynomials(AQ, unit),
                build_equation(build_product(base, Q.expr), Identity(size)),
            ),
            Rule(
                subtract_polynomials(QA, unit),
                build_equation(build_product(Q.expr, base), Identity(size)),
            ),
        )
        return Q

    def declare_inverse(self, generator: Generator, base: Expr) -> None:
        self.inverse_bases[generator.T] = build_transpose(base)
        self.inverse_bases[generator] = base

    def allocate_level(self, size: Expr) -> int:
        """Return a new level, such that larger inverses are rewritten in terms of smaller ones."""
        return 1000 * (0 if size == 1 else 1 if size == self.smaller_size else 2) + next(
            self._level_counter
        )


def _check_shapes(expr: Expr) -> None:
    """Raise ValueError on a shape mismatch. sympy checks only numeric sizes, and accepts X X."""
    for part in expr, *expr.args:
        if is_inverse(part) and len(set(shape := get_shape(part))) > 1:
            raise ValueError(
                f"cannot invert {PLAIN_TEXT.format_expression(part.base)}: it is "
                f"{shape[0]}×{shape[1]}, and only a square matrix can have an inverse"
            )
    operand_shapes = [arg.shape for arg in expr.args if isinstance(arg, MatrixExpr)]
    match expr:
        case sympy.Add():
            is_valid = len({get_shape(arg) for arg in expr.args}) == 1
        case sympy.Mul():
            is_valid = all(
                operand_shapes[i - 1][1] == operand_shapes[i][0]
                for i in range(1, len(operand_shapes))
            )
        case sympy.Trace() | sympy.MatPow():
            is_valid = operand_shapes[0][0] == operand_shapes[0][1]
        case Scalar():
            is_valid = operand_shapes == [(1, 1)]
        case _:
            is_valid = True
    if not is_valid:
        sizes = ", ".join(f"{rows}×{cols}" for rows, cols in operand_shapes)
        raise ValueError(
            f"the shapes in {PLAIN_TEXT.format_expression(expr)} are incompatible: {sizes}"
        )
