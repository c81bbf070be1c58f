"""Answers that are sympy expressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ridgeless.problems import lazy_sympy as sp
from ridgeless.problems.answers import Answer, Mistake, Undecided
from ridgeless.problems.number import ZERO_THRESHOLD
from ridgeless.problems.unwrap import to_formula


def _substitute_by_name(formula: sp.Expr, point: Mapping[str, Any]) -> sp.Expr:
    """Put in numbers by name, since a student may have made a symbol of their own."""
    return formula.subs({s: point.get(str(s), s) for s in formula.free_symbols})


def _format_number(number: sp.Expr) -> str:
    return str(number) if number.is_Rational and number.q < 100 else f"{float(number):.4g}"


@dataclass
class Formula(Answer):
    """A sympy expression that holds none of ``without``.

    A formula must equal the right one throughout its domain. That is where the assumptions on the
    right one's symbols hold, the sympy condition ``where`` is true, and the right one is real. They
    are compared at small and large values, in every order of up to five symbols, and on each side
    of every ``Min``, ``Max``, ``Abs`` and ``Piecewise``. A coefficient may be correctly rounded to
    three figures. An answer that differs only at negative values of a symbol with no assumptions
    is held for the instructor, unless either formula has such a branch.

    A wrong formula is shown its value at the point ``at``, such as ``{"q": sympy.Rational(1, 4)}``.

    For matrix formulas, give a model's ``prove`` as the test of whether two are ``equal``. A wrong
    one is then shown a counterexample.

    Examples
    --------
    >>> import sympy
    >>> n, p = sympy.symbols("n p", positive=True, integer=True)
    >>> Formula(sympy.Min(n, p), {}, where=p > n + 1).check(n)
    """

    equal: Callable[[Any, Any], object] | None = None
    without: Sequence[Any] = ()
    at: Mapping[str, Any] | None = None
    where: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.where is None:
            return
        if self.equal is not None:
            raise ValueError("where has no effect with equal; give the assumptions to the prover")
        if not isinstance(self.where, sp.logic.boolalg.Boolean) or self.where.is_Symbol:
            raise TypeError(
                "where must be a sympy condition, such as (0 < q) & (q < 1) or Ne(n, p), "
                f"not {self.where!r}"
            )

    @property
    def _domain(self) -> tuple[sp.Expr, sp.Basic]:
        """The key and the condition that define the domain."""
        return self.read(self.right), sp.true if self.where is None else self.where

    def read(self, value: Any) -> sp.Expr:
        formula = to_formula(value)
        if formula is None:
            raise Mistake(f"Give a sympy expression, not this {type(value).__name__}.")
        for part in self.without:
            if formula.has(part):
                raise Mistake(f"It still holds {part}, which the question asks you to remove.")
        return formula

    def same(self, value: sp.Expr, target: sp.Expr) -> bool:
        return bool(self._compare_formulas(value, target))

    def is_rounded(self, value: sp.Expr, right: sp.Expr) -> bool:
        if self.equal is not None or not value.has(sp.Float):
            return False
        # Coefficients from numpy leave terms like 1e-17 * c, which dominate at some scale.
        residues = {x: sp.S.Zero for x in value.atoms(sp.Float) if abs(x) <= ZERO_THRESHOLD}
        candidates = value, value.xreplace(residues)
        return any(self._compare_formulas(x, right, is_rounded=True) for x in candidates)

    def is_mistake(self, value: sp.Expr, wrong: sp.Expr, right: sp.Expr) -> bool:
        return self.same(value, wrong) or self.is_rounded(value, wrong)

    def is_well_posed(self) -> bool:
        """Whether the right answer and all the ``mistakes`` can be told apart on the domain.

        Raise ValueError if the domain is empty.
        """
        if self.equal is None:
            from ridgeless.problems.formulas.comparison import validate_domain

            validate_domain(*self._domain)
        return super().is_well_posed()

    def _compare_formulas(
        self, value: sp.Expr, target: sp.Expr, *, is_rounded: bool = False
    ) -> Any:
        if self.equal is None:
            from ridgeless.problems.formulas.comparison import compare_formulas

            return compare_formulas(value, target, *self._domain, is_rounded)
        if value.has(sp.Sum):
            raise Mistake("To make a number of a 1×1 matrix, use m.scalar(...), not [0, 0].")
        exact = value.xreplace({x: sp.Rational(str(x)) for x in value.atoms(sp.Float)})
        try:
            return self.equal(exact, target)
        except ValueError as error:
            from ridgeless.symbolic.inputs import LimitExceededError

            error_type = Undecided if isinstance(error, LimitExceededError) else Mistake
            raise error_type(str(error).replace("lhs", "Your formula")) from None

    def describe(self, value: sp.Expr, right: sp.Expr) -> str:
        if getattr(self._compare_formulas(value, right), "verdict", None) == "undecided":
            raise Undecided(
                "It may be right, but the prover cannot show that. Write it more simply."
            )
        if self.equal is None:
            self._raise_if_undecided(value, right)
            if {str(s) for s in value.free_symbols} - {str(s) for s in right.free_symbols}:
                return (
                    "It holds a symbol that the answer does not need. Use only the given symbols."
                )
        return super().describe(value, right)

    def _raise_if_undecided(self, value: sp.Expr, right: sp.Expr) -> None:
        from ridgeless.problems.formulas.comparison import find_sign_dependent_symbols

        if self._compare_formulas(value, right, is_rounded=value.has(sp.Float)) is None:
            raise Undecided("It may be right, but it is hard to evaluate. Write it more simply.")
        if names := find_sign_dependent_symbols(value, *self._domain):
            raise Undecided(
                f"It is right for positive {', '.join(names)}, but not for every negative value."
            )

    def example(self, value: sp.Expr, right: sp.Expr) -> str:
        if counterexample := getattr(self._compare_formulas(value, right), "counterexample", None):
            point, sides = counterexample.describe(), [counterexample.left, counterexample.right]
        elif self.at and not value.is_Matrix:
            point = ", ".join(f"{name} = {number}" for name, number in self.at.items())
            sides = [_substitute_by_name(formula, self.at) for formula in (value, right)]
            if not sides[0].is_comparable or abs(sides[0] - sides[1]) <= 1e-3 * abs(sides[1]):
                return ""
        else:
            return ""
        actual, expected = (
            side.tolist() if side.is_Matrix else _format_number(side) for side in sides
        )
        return f"For {point}, your formula gives {actual} but the true value is {expected}."
