"""Evaluate a symbolic expression with numpy, sharing no code with the prover."""

import itertools
from functools import reduce

import numpy as np
import sympy

from ridgeless.symbolic.symbols import Expected, RandomVector
from ridgeless.symbolic.typed import Scalar


def list_sigma_points(z, values):
    """Return equally likely points with exactly the mean and covariance of z."""
    variances, directions = np.linalg.eigh(evaluate_numerically(z.cov, values))
    offsets = directions * np.sqrt(len(variances) * variances.clip(0))
    return [
        evaluate_numerically(z.mean, values) + s * offset[:, None]
        for offset in offsets.T
        for s in (1, -1)
    ]


def evaluate_numerically(expr, values):
    """Evaluate ``expr`` at ``values``, which maps each symbol. A scalar is returned as 1×1."""
    if expr in values:
        return np.atleast_2d(np.array(values[expr], dtype=float))
    if isinstance(expr, Expected):
        over = expr.args[1:] or sorted(expr.atoms(RandomVector), key=str)
        draws = itertools.product(*(list_sigma_points(z, values) for z in over))
        cases = (values | dict(zip(over, draw, strict=True)) for draw in draws)
        return np.mean([evaluate_numerically(expr.args[0], case) for case in cases], axis=0)
    if not expr.has(sympy.MatrixExpr):
        return np.atleast_2d(float(expr.xreplace({s: values[s] for s in expr.free_symbols})))
    operands = [evaluate_numerically(arg, values) for arg in expr.args]
    match expr:
        case sympy.Identity():
            return np.eye(int(operands[0].item()))
        case sympy.ZeroMatrix():
            return np.zeros([int(operand.item()) for operand in operands])
        case sympy.Add():
            return sum(operands)
        case sympy.Mul():
            return reduce(lambda a, b: a * b if 1 in (a.size, b.size) else a @ b, operands)
        case sympy.Pow() | sympy.MatPow():
            return np.linalg.matrix_power(operands[0], int(expr.exp))
        case sympy.Transpose():
            return operands[0].T
        case sympy.Trace() | Scalar():
            return np.atleast_2d(np.trace(operands[0]))
    raise TypeError(expr)
