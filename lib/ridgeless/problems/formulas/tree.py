"""Serialise a sympy formula as nested lists. Deserialising validates it and evaluates no code."""

import math
from typing import Any

import sympy
from sympy.core.symbol import Str

from ridgeless.symbolic import symbols, typed

MAX_NODES, MAX_DEPTH, MAX_TEXT_LENGTH = 5000, 60, 200
MAX_LOG_MAGNITUDE = 1e6  # the logarithm of the largest intermediate value allowed

CONSTANTS = {
    name: getattr(sympy.S, name) for name in ["Pi", "Exp1", "Infinity", "NegativeInfinity"]
}
CONSTANTS |= {"NaN": sympy.nan, "ComplexInfinity": sympy.zoo, "ImaginaryUnit": sympy.I}
CONSTANTS |= {"BooleanTrue": sympy.true, "BooleanFalse": sympy.false}
FAST_GROWING = ["exp", "sinh", "cosh", "gamma", "factorial", "binomial"]
OPERATIONS = {
    kind.__name__: kind
    for module, names in {
        sympy: "Add Mul Pow Abs sign Min Max floor ceiling log sin cos tan asin acos atan tanh erf "
        "erfc re im conjugate Heaviside Piecewise Not Equality Unequality LessThan StrictLessThan "
        "GreaterThan StrictGreaterThan And Or ITE MatrixSymbol MatAdd MatMul MatPow Inverse "
        f"Transpose Trace Identity ZeroMatrix {' '.join(FAST_GROWING)}",
        sympy.functions.elementary.piecewise: "ExprCondPair",
        typed: "Scalar TypedAdd TypedMul TypedPow TypedInverse TypedTranspose",
        symbols: "Symmetric Semidefinite Definite Gram Wide Tall RandomVector ExpectedScalar "
        "ExpectedMatrix",
    }.items()
    for kind in (getattr(module, name) for name in names.split())
}
OPERATIONS["Matrix"] = typed.TypedSymbol  # its name in stored records
OPERATION_NAMES = {operation: name for name, operation in OPERATIONS.items()}
SYMBOLS = {"Symbol": sympy.Symbol, "Size": typed.Size}
ASSUMPTIONS = ("real", "integer", "positive", "negative", "nonnegative", "nonpositive", "nonzero")


def to_tree(expr: sympy.Basic) -> list[Any]:
    """The operation's name, followed by its arguments. ValueError if it is not an allowed one."""
    kind = OPERATION_NAMES.get(type(expr), type(expr).__name__)
    if kind in SYMBOLS:
        return [kind, expr.name, *(name for name in ASSUMPTIONS if expr.assumptions0.get(name))]
    if isinstance(expr, Str):
        return ["Str", expr.name]
    if isinstance(expr, sympy.Rational):
        return ["Rational", str(expr.p), str(expr.q)]  # as text, which JavaScript does not round
    if isinstance(expr, sympy.Float):
        return ["Float", repr(float(expr))]
    if kind not in OPERATIONS and kind not in CONSTANTS:
        raise ValueError(f"a formula may not hold {kind}")
    return [kind, *map(to_tree, expr.args)]


def from_tree(tree: Any) -> sympy.Basic:
    """The formula. ValueError if the tree is malformed, or too large to evaluate quickly."""
    typed.install_constructor_hooks()  # a Size in the tree may precede the first Model
    node_counter = iter(range(MAX_NODES))

    def build_node(node: Any, depth: int) -> tuple[sympy.Basic, float]:
        """The formula, and a bound on the logarithm of its magnitude."""
        if depth > MAX_DEPTH or next(node_counter, None) is None:
            raise ValueError(
                f"the formula is too long: the limits are {MAX_NODES} nodes and depth {MAX_DEPTH}"
            )
        match node:
            case [str(kind), *texts] if texts and all(isinstance(text, str) for text in texts):
                return _build_leaf(kind, texts)
            case [str(kind)] if kind in CONSTANTS:
                return CONSTANTS[kind], 2
            case [str(kind), *children] if kind in OPERATIONS and children:
                args, log_magnitudes = zip(
                    *(build_node(child, depth + 1) for child in children), strict=True
                )
                log_magnitude = _bound_log_magnitude(kind, log_magnitudes)
                return OPERATIONS[kind](*args), log_magnitude
        raise ValueError("the formula is malformed")

    try:
        return build_node(tree, 0)[0]
    except (TypeError, AttributeError, LookupError, ArithmeticError, NotImplementedError) as error:
        raise ValueError("the formula is malformed") from error


def _build_leaf(kind: str, texts: list[str]) -> tuple[sympy.Basic, float]:
    if max(map(len, texts)) > MAX_TEXT_LENGTH:
        raise ValueError(f"a name or number is too long: the limit is {MAX_TEXT_LENGTH} characters")
    if kind == "Str":
        return Str(*texts), 0
    if kind in SYMBOLS:
        name, *properties = texts
        return SYMBOLS[kind](name, **{x: True for x in ASSUMPTIONS if x in properties}), 3
    if kind == "Rational":
        numerator, denominator = map(int, texts)
        return sympy.Rational(numerator, denominator), math.log(
            max(abs(numerator), abs(denominator), 1)
        )
    [number] = map(float, texts)
    return {"Float": sympy.Float}[kind](number), math.log(max(abs(number), 1))


def _bound_log_magnitude(kind: str, log_magnitudes: tuple[float, ...]) -> float:
    """Raise ValueError before a power like 9 ** 9 ** 9, which a timeout cannot interrupt."""
    if kind.endswith("Pow"):
        log_magnitude = max(log_magnitudes[0], 1) * math.exp(min(log_magnitudes[1], 99))
    elif kind in FAST_GROWING:
        log_magnitude = math.exp(min(max(log_magnitudes), 99))
    else:
        log_magnitude = (
            sum(log_magnitudes)
            if kind.endswith("Mul")
            else max(log_magnitudes) + math.log(len(log_magnitudes))
        )
    if not log_magnitude <= MAX_LOG_MAGNITUDE:
        raise ValueError("the formula has a power that is too large to evaluate")
    return log_magnitude
