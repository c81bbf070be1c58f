"""The risk of a small example in exact arithmetic."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Expr, ImmutableMatrix
from sympy.polys.domains import Domain
from sympy.polys.matrices import DomainMatrix
from sympy.polys.matrices.exceptions import DMNonInvertibleMatrixError

from ridgeless._linalg.covariances import Points
from ridgeless.core.covariance import Covariance, CovarianceLike, as_covariance
from ridgeless.core.estimators import EarlyStopping, Estimator, Filter, Ridge, WeightedNorm
from ridgeless.core.labels import Axis, get_axes
from ridgeless.report import table

from .inputs import check_size, enforce_timeout
from .printing import format_inline_math

MAX_ENTRIES = 400  # exact fractions grow quickly
MAX_STEPS = 100

Quotient = tuple[DomainMatrix, Any]  #: A matrix numerator and a polynomial denominator.


@dataclass(frozen=True, repr=False)
class ExactRisk:
    """The ``squared_bias``, ``variance`` and ``total`` of a risk, as sympy expressions."""

    squared_bias: Expr
    variance: Expr

    @property
    def total(self) -> Expr:
        return self.squared_bias + self.variance

    def _get_components(self) -> dict[str, Expr]:
        return {"squared bias": self.squared_bias, "variance": self.variance, "risk": self.total}

    def __repr__(self) -> str:
        return "\n".join(
            f"{name} = {_round_if_long(value)}" for name, value in self._get_components().items()
        )

    def _repr_markdown_(self) -> str:
        rows = [
            (name, format_inline_math(_format_with_decimal(_round_if_long(x))))
            for name, x in self._get_components().items()
        ]
        return table(["Part", "Exact value"], rows)._repr_markdown_()


def _round_if_long(value: Expr) -> Expr:
    """Round a fraction of over 100 digits to a decimal."""
    return value.evalf(15) if value.is_Rational and max(value.p, value.q) > 10**100 else value


def _format_with_decimal(value: Expr) -> str:
    if not value.is_Rational or value.is_Integer:
        return sympy.latex(value)
    decimal = value.evalf(6)
    relation = "=" if sympy.Rational(str(decimal)) == value else r"\approx"
    return f"{value.p}/{value.q} {relation} {sympy.latex(decimal)}"


@enforce_timeout("substitute numbers for some symbols, or use ridgeless.risk")
def exact_risk(
    X: ArrayLike,
    beta: ArrayLike,
    *,
    test_cov: CovarianceLike,
    noise_cov: CovarianceLike,
    estimator: Estimator = None,
) -> ExactRisk:
    r"""The risk :math:`a^\top\Sigma a + \operatorname{tr}(\Sigma BDB^\top)` with no rounding.

    Here :math:`a = (BX - I)\beta`. A float is read as the decimal that it prints as, so 0.04
    is 1/25. Entries may be fractions or sympy expressions. With symbols in ``X``, the result
    holds for the values at which ``X`` has its greatest rank. A calculation that would take over
    3 seconds raises ValueError.

    Parameters
    ----------
    X : (n, p) array_like
        At most 400 entries.
    beta : (p,) array_like
    test_cov, noise_cov : scalar, vector or matrix
        :math:`\Sigma` and :math:`D`: a multiple of the identity, the diagonal, or all of it.
    estimator : Ridge, EarlyStopping, WeightedNorm or (p, n) array_like, optional
        A named estimator, whose penalty, step size or weight may be a fraction or a symbol, or the
        matrix :math:`B`. The default is the minimum-norm least-squares solution.

    Examples
    --------
    >>> exact_risk([[2, 0, 0], [0, 0.5, 0]], [1, -1, 2], test_cov=[3, 2, 0.1], noise_cov=0.04).total
    3/4
    """
    design = _as_exact_array(X, "X")
    if design.ndim != 2 or not design.size:
        raise ValueError(f"X must be a matrix with at least one entry, not of shape {design.shape}")
    n, p = design.shape
    if n * p > MAX_ENTRIES:
        raise ValueError(f"X has {n * p} entries; the limit is {MAX_ENTRIES}. Use ridgeless.risk")
    design, (rows, columns) = ImmutableMatrix(design), get_axes(X, (n, p))
    signal = _as_exact_matrix(columns.align(beta, "beta", 0), "beta", (p,), (p, 1))
    Sigma, D = (
        _as_exact_covariance(test_cov, "test_cov", columns),
        _as_exact_covariance(noise_cov, "noise_cov", rows),
    )
    parameter = _parse_estimator_parameter(estimator, design, rows, columns)

    # With one ring of polynomials and one denominator for B, nothing is cancelled until the end.
    first, *others = (
        DomainMatrix.from_Matrix(matrix, extension=True)
        for matrix in (design, signal, Sigma, D, parameter)
    )
    X_, beta_, Sigma, D, parameter = first.unify(*others)
    if X_.domain.is_EX:  # sympy cannot add sparse matrices of general expressions
        X_, beta_, Sigma, D, parameter = (x.to_dense() for x in (X_, beta_, Sigma, D, parameter))
    numerator, denominator = _compute_estimator_matrix(estimator, X_, parameter)
    a = numerator * (X_ * beta_) - beta_ * denominator
    terms = a.transpose() * (Sigma * a), numerator.transpose() * (Sigma * numerator) * D
    return ExactRisk(
        *(
            _simplify_quotient(sum(term.diagonal(), X_.domain.zero), denominator, X_.domain)
            for term in terms
        )
    )


def _parse_estimator_parameter(
    estimator: Estimator, X: ImmutableMatrix, rows: Axis, columns: Axis
) -> ImmutableMatrix:
    """Validate and return the estimator's parameter: ρI, ηI, the weight W, or the matrix B."""
    n, p = X.shape
    if estimator is None:
        return sympy.zeros(min(n, p))
    if type(estimator) is Ridge:
        penalty = _as_exact_array(estimator.penalty, "penalty").item()
        _check_pole(X * X.T if n <= p else X.T * X, penalty)
        return penalty * sympy.eye(min(n, p))
    if type(estimator) is EarlyStopping:
        if estimator.steps > MAX_STEPS:
            raise ValueError(
                f"steps must be at most {MAX_STEPS}, not {estimator.steps}; use ridgeless.risk"
            )
        return _as_exact_array(estimator.step_size, "step_size").item() * sympy.eye(min(n, p))
    if isinstance(estimator, WeightedNorm):
        return _as_exact_covariance(estimator.weight, "weight", columns)
    if isinstance(estimator, Filter):
        raise ValueError("estimator has no exact form; pass its p×n matrix, or use ridgeless.risk")
    B = rows.align(columns.align(estimator, "estimator", 0), "estimator", 1)
    return _as_exact_matrix(B, "estimator", (p, n))


def _check_pole(G: ImmutableMatrix, penalty: Expr) -> None:
    shifted = G + penalty * sympy.eye(G.rows)
    if penalty.is_negative and not shifted.free_symbols:
        gram_times_shifted = G * shifted
        if gram_times_shifted.rank() < G.rank() or not gram_times_shifted.is_positive_semidefinite:
            raise ValueError(
                "penalty must be above minus the least non-zero eigenvalue of XXᵀ, but "
                f"{penalty} is not"
            )


def _compute_estimator_matrix(
    estimator: Estimator, X: DomainMatrix, parameter: DomainMatrix
) -> Quotient:
    """Compute the estimator's matrix B from its definition."""
    if isinstance(estimator, WeightedNorm):
        if parameter.rank() < X.shape[1]:
            raise ValueError("weight must be positive definite, but it is singular")
        directions = parameter.inv_den()[0] * X.transpose()  # its scale cancels
        numerator, denominator = _compute_pseudoinverse(X * directions)
        return directions * numerator, denominator
    if not isinstance(estimator, Filter | None):
        return parameter, X.domain.one
    if X.shape[0] > X.shape[1]:  # the same formulas apply to Xᵀ, with a smaller G
        numerator, denominator = _compute_estimator_matrix(estimator, X.transpose(), parameter)
        return numerator.transpose(), denominator
    G = X * X.transpose()
    if isinstance(estimator, EarlyStopping):
        K = parameter - parameter  # B = XᵀK after each step
        for _ in range(estimator.steps):
            K += parameter - parameter * G * K
        return X.transpose() * K, X.domain.one
    numerator, denominator = _compute_pseudoinverse(G + parameter)
    return X.transpose() * numerator, denominator


def _compute_pseudoinverse(A: DomainMatrix) -> Quotient:
    """Rᵀ (Cᵀ A Rᵀ)⁻¹ Cᵀ, where C and R are independent columns and rows of the square matrix A."""
    with suppress(DMNonInvertibleMatrixError):
        return A.inv_den()
    all_indices = range(A.shape[0])
    C = A.extract(all_indices, A.rref_den()[2]).transpose()
    R = A.extract(A.transpose().rref_den()[2], all_indices).transpose()
    numerator, denominator = (C * A * R).inv_den()
    return R * numerator * C, denominator


def _simplify_quotient(numerator: Any, root: Any, ring: Domain) -> Expr:
    """Return numerator / root², factored if its denominator is a sum and expanded otherwise."""
    field = ring.get_field()
    value = field.to_sympy(
        field.convert_from(numerator, ring) / field.convert_from(root, ring) ** 2
    )
    return sympy.factor(value) if sympy.denom(value).is_Add else sympy.expand(value)


def _as_exact_array(values: ArrayLike, name: str) -> np.ndarray:
    """Convert ``values`` to an array of exact sympy numbers and expressions."""

    def convert_entry(value: object) -> Expr:
        if isinstance(value, float | np.floating) and np.isfinite(value):
            return sympy.Rational(str(value))
        if not isinstance(value, Number | Expr) or isinstance(value, sympy.MatrixExpr):
            raise ValueError(f"{name} must be a regular array of numbers, but has {value!r}")
        expr = sympy.sympify(int(value) if isinstance(value, bool) else value)
        check_size(expr, name)
        if expr.has(sympy.nan) or expr.is_finite is False:
            raise ValueError(f"{name} contains NaN or infinity")
        if expr.is_real is False or isinstance(value, complex):
            raise ValueError(f"{name} contains the complex number {expr}")
        return expr.xreplace({x: sympy.Rational(str(x)) for x in expr.atoms(sympy.Float)})

    # A typed array keeps its type, so that a 32-bit 0.04 still prints as 0.04.
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    return np.array([convert_entry(value) for value in array.flat], dtype=object).reshape(
        array.shape
    )


def _as_exact_matrix(
    values: ArrayLike, name: str, *allowed_shapes: tuple[int, ...]
) -> ImmutableMatrix:
    array = _as_exact_array(values, name)
    if array.shape not in allowed_shapes:
        raise ValueError(
            f"{name} must have shape {allowed_shapes[0]} to match X, not {array.shape}"
        )
    return ImmutableMatrix(array)


def _as_exact_covariance(values: CovarianceLike, name: str, axis: Axis) -> ImmutableMatrix:
    if isinstance(values, Covariance):
        form = as_covariance(values, name, axis)
        if isinstance(form, Points):
            points = ImmutableMatrix(_as_exact_array(np.asarray(form.points), name))
            return points.T * points / form.count
        values = form.get_rows(slice(None))
    array, size = _as_exact_array(axis.align(values, name, 0, 1), name), axis.size
    is_diagonal = array.shape in [(), (size,), (size, 1)]
    if is_diagonal:
        cov = ImmutableMatrix.diag(*np.broadcast_to(array.ravel(), size))
    else:
        cov = _as_exact_matrix(array, name, (size, size))
    if any(variance.is_negative for variance in cov.diagonal()):
        raise ValueError(f"{name} has a negative variance")
    if is_diagonal:
        return cov
    if not cov.is_symmetric():
        raise ValueError(f"{name} is not symmetric")
    if not cov.free_symbols and not cov.is_positive_semidefinite:
        raise ValueError(f"{name} is not positive semidefinite")
    return cov
