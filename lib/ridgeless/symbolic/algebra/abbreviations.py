"""Symbols, such as Q, that abbreviate the long inverses in a proof."""

from collections import Counter

import sympy
from sympy import Expr, MatrixSymbol

from ..printing import build_equation
from ..proof import Line
from ..typed import TypedSymbol, build_power, build_product, get_shape, is_inverse
from .expand import Algebra

MAX_OCCURRENCES = 3  # inverses are abbreviated if one occurs more often than this


class Abbreviations:
    """The abbreviations for ``lines``, and the ``definitions`` that introduce them."""

    def __init__(self, algebra: Algebra, lines: list[Line], claim: list[Expr]) -> None:
        parts = [x for line in lines for x in (*line.prefix, *(line.summands or ()), *line.reason)]
        formulas = sympy.Tuple(*(part for part in parts if not isinstance(part, str)))
        counts = Counter(e.base for e in sympy.preorder_traversal(formulas) if is_inverse(e))
        all_formulas = sympy.Tuple(formulas, *claim)
        aliases = {base: alias for base, alias in algebra.aliases.items() if all_formulas.has(base)}
        for base, (generator, _) in aliases.items():
            counts[generator.symbol.base] += counts[base]
        self.long_inverses = [
            x.expr for x in algebra.inverse_bases if x.level and is_inverse(x.expr)
        ]
        needs_names = any(counts[Q.base] > MAX_OCCURRENCES for Q in self.long_inverses)
        named = [Q for Q in self.long_inverses if needs_names and counts[Q.base] > 1]

        used_initials = {x.name[0].upper() for x in all_formulas.atoms(MatrixSymbol, sympy.Symbol)}
        stem = next((initial for initial in "QKTVZ" if initial not in used_initials), "Inv")
        self.names: dict[Expr, Expr] = {}  #: Keyed by the matrix that is inverted.
        self.definitions = []
        for k, Q in enumerate(named, start=1):
            name = stem.lower() if get_shape(Q) == (1, 1) else stem
            symbol = TypedSymbol(f"{name}_{k}" if len(named) > 1 else name, *get_shape(Q))
            self.definitions.append(
                Line(("write ", *build_equation(symbol, self._substitute_names(Q))))
            )
            self.names[Q.base] = symbol
        for base, (generator, reason) in aliases.items():
            equation = build_equation(
                self._substitute_names(build_power(base, -1)),
                self._substitute_names(generator.expr),
            )
            self.definitions.append(Line(("note ", *equation), None, reason))
            self.names[base] = equation[-1]

    def apply_to(self, line: Line) -> Line:
        prefix, reason = (
            tuple(map(self._substitute_names, part)) for part in (line.prefix, line.reason)
        )
        match reason:
            case *before, Expr() as left, " = ", sympy.Identity() if left.has(*self.long_inverses):
                reason = (*before, "cancel the inverse")
        return Line(
            prefix, line.summands and tuple(map(self._substitute_names, line.summands)), reason
        )

    def _substitute_names(self, part: str | Expr) -> str | Expr:
        if isinstance(part, str) or part.is_symbol or not any(map(part.has, self.names)):
            return part
        if is_inverse(part) and part.base in self.names:
            return build_power(self.names[part.base], -part.exp)
        args = map(self._substitute_names, part.args)
        return build_product(*args) if part.is_Mul else part.func(*args)
