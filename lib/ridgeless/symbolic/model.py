"""The linear model in symbols, and proofs about it that hold for every n and p."""

from collections.abc import Iterator, Mapping

import sympy
from sympy import Basic, Expr, Identity, MatrixExpr, MatrixSymbol, ZeroMatrix

from . import symbols
from .algebra.assumptions import build_algebra
from .algebra.search import find_proof, find_simplest_form
from .algebra.steps import format_derivation
from .algebra.words import subtract_polynomials, to_expression, to_summands
from .examples import ExampleSampler
from .inputs import Equations, as_expression, check_names, enforce_timeout
from .printing import build_equation
from .proof import Line, Proof, describe_shapes
from .symbols import TALL_X, WIDE_X, G, RandomVector, build_expectation
from .typed import Scalar, Size, TypedSymbol, build_product, get_shape, install_constructor_hooks

Given = Mapping[Expr, Expr] | None
TIMEOUT_ADVICE = "split the claim, with a new symbol for each repeated subexpression"


class Model:
    r"""The model :math:`y = X\beta + \varepsilon`, for symbolic sizes :math:`n \le p`.

    It assumes that :math:`X` has independent rows, and that :math:`\Sigma` and :math:`D` are
    positive semidefinite. A ``sympy.MatrixSymbol`` with one of the model's sizes is a fixed real
    matrix with no assumptions. The book's
    :doc:`guide to proving identities <proving>` has worked examples.

    Parameters
    ----------
    equal_variances : bool
        Make ``D`` equal to :math:`\sigma^2 I`.
    tall : bool
        Assume instead that :math:`n \ge p`, and that :math:`X` has independent columns.

    Notes
    -----
    Its symbols are attributes:

    - ``n`` and ``p``, the sizes, and ``sigma``, the standard deviation :math:`\sigma \ge 0`.
    - ``X``, ``beta``, ``B``, ``Sigma`` and ``D``: the design, the signal, any fixed p×n
      estimator, and the test and noise covariances.
    - ``G``, which is :math:`XX^\top`.
    - ``eps`` and ``x0``, the noise and the test point: independent, with mean 0 and covariances
      ``D`` and ``Sigma``.

    Examples
    --------
    >>> m = Model()
    >>> P = m.X.T * m.G.I * m.X
    >>> bool(m.prove(P * P, P))
    True
    >>> m.prove(P, sympy.Identity(m.p)).verdict
    'refuted'
    """

    def __init__(self, *, equal_variances: bool = False, tall: bool = False) -> None:
        install_constructor_hooks()
        self.n, self.p = symbols.n, symbols.p
        self._sizes = (self.p, self.n) if tall else (self.n, self.p)
        self.X: MatrixSymbol = TALL_X if tall else WIDE_X
        self.G: MatrixExpr = TALL_X * TALL_X.T if tall else G
        self.sigma = sympy.Symbol("sigma", nonnegative=True)
        self.beta = TypedSymbol("beta", self.p, 1)
        self.B = TypedSymbol("B", self.p, self.n)
        self.Sigma = self.positive_semidefinite("Sigma", self.p)
        self.D = self.positive_semidefinite("D", self.n)
        if equal_variances:
            self.D = build_product(self.sigma**2, Identity(self.n))
        self.eps = RandomVector("varepsilon", ZeroMatrix(self.n, 1), self.D)
        self.x0 = RandomVector("x_0", ZeroMatrix(self.p, 1), self.Sigma)

    def size(self, name: str) -> Expr:
        """A further size, for the rows or columns of your own matrices."""
        return Size(name, positive=True, integer=True)

    def matrix(self, name: str, rows: Expr | int, cols: Expr | int) -> MatrixSymbol:
        """A fixed real matrix with no assumptions. Its sizes may be numbers."""
        return TypedSymbol(name, rows, cols)

    def symmetric(self, name: str, size: Expr | int) -> MatrixSymbol:
        """A fixed symmetric matrix."""
        return symbols.Symmetric(name, size, size)

    def positive_semidefinite(self, name: str, size: Expr | int) -> MatrixSymbol:
        """A fixed symmetric matrix with no negative eigenvalue. It may be singular."""
        return symbols.Semidefinite(name, size, size)

    def positive_definite(self, name: str, size: Expr | int) -> MatrixSymbol:
        """A fixed symmetric matrix whose eigenvalues are all positive. It has an inverse."""
        return symbols.Definite(name, size, size)

    def random_vector(self, name: str, mean: MatrixExpr, cov: MatrixExpr) -> MatrixSymbol:
        """A random column vector, independent of ``eps``, ``x0`` and every other one.

        Only its ``mean`` and its covariance ``cov`` are known. Both must be fixed, and
        ``cov`` symmetric: make one with :meth:`symmetric`.
        """
        mean, cov = (
            _as_deterministic_expression(mean, "mean"),
            _as_deterministic_expression(cov, "cov"),
        )
        if not isinstance(mean, MatrixExpr) or mean.cols != 1:
            raise ValueError("mean must be a column, such as MatrixSymbol('mu', m.p, 1)")
        if not isinstance(cov, MatrixExpr) or cov.shape != (mean.rows, mean.rows):
            raise ValueError(f"cov must be a {mean.rows}×{mean.rows} matrix, to match mean")
        asymmetry, zeros = cov.T - cov, (0, ZeroMatrix(*cov.shape))
        if asymmetry not in zeros and self.simplify(asymmetry) not in zeros:
            raise ValueError("cov must be symmetric; make one with m.symmetric('C', size)")
        return RandomVector(name, mean, cov)

    def E(self, expr: Expr, over: MatrixSymbol | None = None) -> Expr:
        """The unevaluated expectation of ``expr``, for :meth:`prove` or :meth:`simplify`.

        It averages over every random vector, or only over the one named by ``over``.
        The expectation of a 1×1 matrix is a number.
        """
        if over is not None and not isinstance(over, RandomVector):
            raise ValueError(f"over must be a random vector such as m.eps or m.x0, not {over}")
        return build_expectation(as_expression(expr, "expr"), *([] if over is None else [over]))

    def scalar(self, expr: MatrixExpr) -> Expr:
        """A 1×1 matrix as a number."""
        expr = as_expression(expr, "expr")
        if get_shape(expr) != (1, 1):
            raise ValueError(f"expr must be 1×1, not {expr.rows}×{expr.cols}")
        return Scalar(expr) if expr.is_Matrix else expr

    @enforce_timeout(TIMEOUT_ADVICE)
    def simplify(self, expr: Expr, given: Given = None) -> Expr:
        """Expand ``expr``, cancel its inverses and evaluate its expectations.

        ``given`` is as in :meth:`prove`.
        """
        expr = as_expression(expr, "expr")
        algebra = build_algebra([expr], self._validate_claim([expr], given), self._sizes[0])
        return to_expression(find_simplest_form(algebra, expr), get_shape(expr))

    @enforce_timeout(TIMEOUT_ADVICE)
    def prove(self, lhs: Expr, rhs: Expr, given: Given = None) -> Proof:
        """Derive ``lhs = rhs`` for all sizes, or find a counterexample.

        Parameters
        ----------
        lhs, rhs : sympy expression
            Sums, products, transposes, integer powers, inverses, traces and expectations.
            A 1×1 matrix counts as a number, and 0 stands for a zero matrix of any shape.
        given : dict, optional
            Further assumptions, each an expression and what it equals.
            ``{m.X * m.B: sympy.Identity(m.n)}`` says that ``B`` interpolates, and
            ``{A * A.I: I}`` that ``A`` has an inverse.

        Returns
        -------
        Proof
            Truthy if the identity was derived, and also held on exact examples. Otherwise it is
            refuted, with a counterexample, or undecided.

        Raises
        ------
        ValueError
            For an inverse that may not exist, incompatible shapes, a float that is not a short
            decimal, a ``sympy.MatrixSymbol``, ``Identity`` or ``ZeroMatrix`` with none of the
            model's sizes, two symbols with one name, an expectation that needs more than a mean
            and a covariance, or a claim beyond the limits: 500 terms, 120 factors in a term, a
            power of 50, nesting 100 deep, and 3 seconds of processor time.

        Examples
        --------
        >>> m, rho = Model(), sympy.Symbol("rho", positive=True)
        >>> I_n, I_p = sympy.Identity(m.n), sympy.Identity(m.p)
        >>> m.prove((m.X.T * m.X + rho * I_p).I * m.X.T, m.X.T * (m.G + rho * I_n).I).verdict
        'proved'
        """
        lhs, rhs = as_expression(lhs, "lhs"), as_expression(rhs, "rhs")
        equations = self._validate_claim([lhs, rhs], given)
        algebra = build_algebra([lhs, rhs], equations, self._sizes[0])
        left, right = algebra.expand(lhs), algebra.expand(rhs)
        examples = ExampleSampler(lhs, rhs, equations, self._sizes)
        if get_shape(lhs) != get_shape(rhs) and 0 not in (lhs, rhs):
            return Proof("refuted", describe_shapes(get_shape(lhs), get_shape(rhs)))

        residual = algebra.to_normal_form(subtract_polynomials(left, right))
        premises = tuple(Line(("given ", *build_equation(*pair))) for pair in equations)
        if (holds := examples.check_claim()) is not False:
            constrained_symbols = sympy.Tuple(*equations).free_symbols | examples.size_symbols
            if derivation := find_proof(algebra, lhs, rhs, constrained_symbols):
                lines = (*premises, *format_derivation(algebra, lhs, rhs, derivation))
                return (
                    Proof("proved", lines)
                    if holds
                    else Proof("undecided", lines + NO_EXAMPLE_LINES)
                )
            holds = examples.check_claim(is_thorough=True)

        for side in left, right:  # raises if the side needs a moment above the second
            algebra.to_normal_form(side)
        residual_line = Line(("left over", " = "), to_summands(residual))
        if holds is False:
            return Proof("refuted", (residual_line,), examples.find_counterexample)
        return Proof(
            "undecided",
            (*premises, residual_line, *(NO_PROOF_LINES if holds else NO_EXAMPLE_LINES)),
        )

    def _validate_claim(self, expressions: list[Expr], given: Given) -> Equations:
        """Validate the symbols of a claim, and return ``given`` as a list of equations."""
        if not isinstance(given, Mapping | None):
            raise ValueError("given must be a dict, such as {m.X * m.B: sympy.Identity(m.n)}")
        pairs = [
            (_as_deterministic_expression(k, "given"), _as_deterministic_expression(v, "given"))
            for k, v in (given or {}).items()
        ]
        _check_no_cancelled_inverse(expressions, pairs)
        claim = sympy.Tuple(*expressions, *pairs)
        if claim.has(*([TALL_X] if self.X == WIDE_X else [WIDE_X, G])):
            raise ValueError("X is tall in one model and wide in another; use one model for all")
        check_names(claim, *([G] if claim.has(WIDE_X) else []))
        return pairs


NO_PROOF_LINES = (Line(("it held on every example tried, but no proof was found",)),)
NO_EXAMPLE_LINES = (Line(("no example obeys the assumptions: they may be contradictory",)),)


def _as_deterministic_expression(value: object, name: str) -> Expr:
    expr = as_expression(value, name)
    if expr.has(RandomVector):
        raise ValueError(f"{name} must not involve a random vector")
    return expr


def _check_no_cancelled_inverse(expressions: list[Expr], given: Equations) -> None:
    """Raise ValueError if sympy may have cancelled the inverse of a plain ``MatrixSymbol`` C.

    If C itself is gone, C⁻¹C has become an identity matrix and C⁻¹ − C⁻¹ a zero matrix. Neither
    can be distinguished from one that the user wrote, so all are rejected.
    """
    symbols = sympy.Tuple(*expressions, *given).atoms(MatrixSymbol)
    plain = [x for x in symbols if not isinstance(x, TypedSymbol)]
    # {A * A.I: Identity(5)} must remain valid, since it is how to assume that A is invertible.
    given_sides = [side for pair in given for side in pair if not isinstance(side, Identity)]
    constants = list(_iter_plain_constants(sympy.Tuple(*expressions, *given_sides)))
    if names := sorted(x.name for x in plain if x.shape != (1, 1)):  # a 1×1 matrix is a scalar
        subject, advice = names[0], ""
    elif constants:
        constant = constants[0]
        is_identity = isinstance(constant, Identity)
        kind = "identity" if is_identity else "zero"
        subject = f"the {constant.rows}×{constant.cols} {kind} matrix"
        advice = (
            f". For this one, write {'A**0' if is_identity else '0 * A'} with an A of its shape"
        )
    else:
        return
    raise ValueError(
        f"{subject} has no size from the model, so sympy may have cancelled an inverse that does "
        "not exist. Make each matrix with m.matrix(name, rows, cols), or give it a size from m.n, "
        f"m.p or m.size{advice}"
    )


def _iter_plain_constants(expr: Basic) -> Iterator[MatrixExpr]:
    """Yield each identity or zero matrix in ``expr`` that has no model size and is not 1×1."""
    if isinstance(expr, Identity | ZeroMatrix):
        if expr.shape != (1, 1) and not expr.has(Size):
            yield expr
    elif not isinstance(expr, RandomVector):  # its mean and covariance are assumptions
        for arg in expr.args:
            yield from _iter_plain_constants(arg)
