"""Format expressions in textbook notation, as LaTeX or plain text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import sympy
from sympy import Expr
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from .symbols import Expected, RandomVector
from .typed import Operation, Scalar, TypedAdd, has_matrix

Phrase = tuple[str | Expr, ...]
"""A sequence of text fragments and formulas."""
INDENT = "      "


def build_equation(left: Expr, right: Expr) -> Phrase:
    return left, " = ", right


@dataclass(frozen=True)
class Notation:
    """The ``%`` format template of each operation, and the formatter for atoms."""

    format_atom: Callable[[Expr], str]
    text: str
    power: str
    subscript: str
    transpose: str
    trace: str
    expectation: str
    indent: str

    def format_phrase(self, phrase: Phrase) -> str:
        separators = {" = ": " = ", INDENT: self.indent}
        return "".join(
            separators.get(part) or self.text % part
            if isinstance(part, str)
            else self.format_expression(part)
            for part in phrase
        )

    def format_summands(self, summands: Sequence[Expr]) -> list[str]:
        """Format each summand, with a leading sign on all but the first."""
        texts = [self.format_expression(summand) for summand in summands] or ["0"]
        return texts[:1] + [f"- {s[1:].lstrip()}" if s[0] == "-" else f"+ {s}" for s in texts[1:]]

    def format_expression(self, expr: Expr) -> str:
        expr = sympy.sympify(expr)
        if not has_matrix(expr) or expr.is_symbol or isinstance(expr, sympy.MatrixBase):
            return self.format_atom(expr)
        match expr:
            case sympy.Identity():
                return "1" if expr.rows == 1 else "I" + self.subscript % self.format_atom(expr.rows)
            case sympy.ZeroMatrix():
                return "0"
            case sympy.Add():
                return " ".join(self.format_summands(get_summands(expr)))
            case sympy.Mul():
                return self._format_product(expr)
            case sympy.Transpose():
                return self._format_power(expr.arg, self.transpose)
            case sympy.Pow() | sympy.MatPow():
                return self._format_power(expr.base, self.format_atom(expr.exp))
            case sympy.Trace():
                return f"{self.trace}({self.format_expression(expr.arg)})"
            case Scalar():
                return self.format_expression(expr.args[0])
            case Expected():
                operand, *over = map(self.format_expression, expr.args)
                subscript = self.subscript % ",".join(over) if over else ""
                return f"{self.expectation}{subscript}[{operand}]"
        return self.format_atom(expr)

    def _format_power(self, base: Expr, exponent: str) -> str:
        base = base.args[0] if isinstance(base, Scalar) else base
        if base.is_Mul and base.args[1:] == (sympy.Identity(1),):
            base = base.args[0]
        is_atomic = base.is_symbol or isinstance(base, sympy.Identity | sympy.Trace | Expected)
        return (
            self.format_expression(base) if is_atomic else f"({self.format_expression(base)})"
        ) + self.power % exponent

    def _format_product(self, expr: Expr) -> str:
        factors = [arg for arg in expr.args if has_matrix(arg) and arg != sympy.Identity(1)]
        coefficient = sympy.Mul(*(arg for arg in expr.args if not has_matrix(arg)))
        if not factors:
            return self.format_atom(coefficient)
        sign, coefficient = _split_sign(coefficient)

        def format_factor(factor: Expr) -> str:
            inner = factor.args[0] if isinstance(factor, Scalar) else factor
            is_nested_product = isinstance(factor, Scalar) and inner.is_Mul and len(factors) > 1
            text = self.format_expression(factor)
            if inner.is_symbol:
                return text
            return (
                f"({text})"
                if is_nested_product or isinstance(inner, sympy.Add) or text[0] == "-"
                else text
            )

        prefix = [] if coefficient == 1 else [format_factor(coefficient)]
        return sign + " ".join([*prefix, *map(format_factor, factors)])


def _split_sign(number: Expr) -> tuple[str, Expr]:
    """Split a scalar into "-" or "" and a factor, preferring τ − ρ to −(ρ − τ)."""
    factors = [
        -x if x.could_extract_minus_sign() and not x.is_Add else x
        for x in sympy.Mul.make_args(number)
    ]
    if sympy.Mul(*factors) == number:
        return "", number
    for k, factor in enumerate(factors):
        if factor.is_Add and any(term.could_extract_minus_sign() for term in factor.args):
            return "", sympy.Mul(*factors[:k], -factor, *factors[k + 1 :])
    return "-", -number


def get_summands(expr: Expr) -> tuple[Expr, ...]:
    """Return the terms of a sum: in input order for a TypedAdd, otherwise in textbook order."""
    if isinstance(expr, Scalar):
        return get_summands(expr.args[0])
    if not isinstance(expr, sympy.Add):
        return (expr,)
    terms = tuple(term for arg in expr.args for term in get_summands(arg))
    return terms if isinstance(expr, TypedAdd) else tuple(sorted(terms, key=_get_summand_sort_key))


def _get_summand_sort_key(term: Expr) -> tuple[bool, bool, bool, str]:
    text = PLAIN_TEXT.format_expression(term)
    return text[0] == "-", term.has(RandomVector), term.has(sympy.Trace), text.lower()


class _PositiveFirstPrinter(Printer):
    """Prints a positive term first: p − n, and not −n + p."""

    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        terms = super()._as_ordered_terms(expr, order)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class _PlainPrinter(_PositiveFirstPrinter, StrPrinter):
    def _print_MatrixBase(self, matrix: sympy.MatrixBase) -> str:
        return str(matrix.tolist())


class _LatexPrinter(_PositiveFirstPrinter, LatexPrinter):
    def doprint(self, expr: Expr) -> str:
        return super().doprint(expr).replace(r"\frac", r"\tfrac")  # to limit the row height


PLAIN_TEXT = Notation(_PlainPrinter().doprint, "%s", "^%s", "_%s", "T", "tr", "E", INDENT)
LATEX = Notation(
    _LatexPrinter().doprint,
    r"\text{%s}",
    "^{%s}",
    "_{%s}",
    r"\top",
    r"\operatorname{tr}",
    r"\mathbb{E}",
    r"\qquad {}",
)
Operation._latex = lambda self, printer: LATEX.format_expression(self)  # sympy's printing hook

MAX_INLINE_WIDTH = 17  # ems, for a phone screen
_GROUP_OR_SIGN_PATTERN = re.compile(r"(\{|\\left\b|\\begin\b)|(\}|\\right\b|\\end\b)| (?=[-+] )")


def format_markdown(phrase: Phrase) -> str:
    """Format text as Markdown and each formula as inline TeX, so that the line can wrap."""
    separators = {" = ": " $=$ ", INDENT: "&emsp;"}
    return "".join(
        separators.get(part, part)
        if isinstance(part, str)
        else format_inline_math(LATEX.format_expression(part))
        for part in phrase
    )


def format_inline_math(latex: str) -> str:
    """Format inline math. Split it at each top-level + or − if it exceeds ``MAX_INLINE_WIDTH``."""
    split_indices, depth = [0], 0
    if estimate_width(latex) > MAX_INLINE_WIDTH:
        for token in _GROUP_OR_SIGN_PATTERN.finditer(latex):
            depth += bool(token[1]) - bool(token[2])
            if token[0] == " " and depth == 0:
                split_indices.append(token.end())
    segments = (latex[a:b].strip() for a, b in pairwise([*split_indices, len(latex)]))
    # {} makes a leading sign a binary operator. An unescaped | would end a table cell.
    text = " ".join(f"${'{}' * segment.startswith(('+ ', '- '))}{segment}$" for segment in segments)
    return text.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}")


_GLYPH_WIDTHS = {**dict.fromkeys("()[]", 0.39), **dict.fromkeys("+-=", 1.25)}
_GLYPH_WIDTHS[r"\top"] = 0.85


def estimate_width(latex: str) -> float:
    """Estimate the rendered width of ``latex`` in ems."""
    latex = re.sub(
        r"\\begin\{\w+\}(.*?)(\\\\.*?)?\\end\{\w+\}", lambda m: m[1].replace("&", "+"), latex
    )
    latex = re.sub(r"\\(left|right|tfrac|operatorname|mathbb)(?![a-z])", "", latex)
    text_length = sum(map(len, re.findall(r"\\text\{(.*?)\}", latex)))
    latex = re.sub(r"\\text\{.*?\}", "", latex)
    scripts = "".join(re.findall(r"[_^]\{(.*?)\}", latex))
    latex = re.sub(r"[_^]\{.*?\}", "", latex)

    def sum_glyph_widths(formula: str) -> float:
        glyphs = re.findall(r"\\[a-zA-Z]+|[^{} ]", formula)
        return sum(
            _GLYPH_WIDTHS.get(s, 0.83 if s.lstrip("\\")[0].isupper() else 0.54) for s in glyphs
        )

    return 0.46 * text_length + 0.75 * sum_glyph_widths(scripts) + sum_glyph_widths(latex)
