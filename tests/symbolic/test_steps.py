"""The formatting of derivations."""

import pytest
import sympy
from sympy import Identity, Trace

from ridgeless.symbolic import Model
from ridgeless.symbolic.algebra import search
from ridgeless.symbolic.algebra.assumptions import build_algebra
from ridgeless.symbolic.printing import estimate_width, format_inline_math

m = Model()
X, G, Sigma, I, I_n = m.X, m.G, m.Sigma, Identity(m.p), Identity(m.n)
rho, tau = sympy.symbols("rho tau", positive=True)
B, ridge = X.T * G.I, (X.T * X + rho * I).I * X.T
R, R_tau = (G + rho * I_n).I, (G + tau * I_n).I


def get_proof_lines(*claim):
    return repr(m.prove(*claim)).splitlines()


def test_a_trace_is_rotated_once():
    assert get_proof_lines(Trace(B * X), m.n) == [
        "Proved:",
        "   tr(X^T G^-1 X)",
        " = tr(G^-1 X X^T)    [the trace is cyclic]",
        " = tr(G^-1 G)    [X X^T = G]",
        " = tr(I_n)    [G^-1 G = I_n]",
        " = n    [tr(I_n) = n]",
    ]


def test_symmetry_adds_no_step():
    assert get_proof_lines(B * B.T, X.T * G**-2 * X)[1:] == [
        "   X^T G^-1 (X^T G^-1)^T",
        " = X^T G^-2 X    [transpose]",
    ]


def test_clearing_inverses_is_tried_before_completion():
    assert get_proof_lines(ridge, X.T * R)[1:] == [
        "to show (X^T X + rho I_p)^-1 X^T = X^T (G + rho I_n)^-1",
        "multiply by X^T X + rho I_p on the left,",
        "and by G + rho I_n on the right:",
        "   (X^T X + rho I_p) X^T",
        " = X^T X X^T + rho X^T    [multiply out]",
        " = X^T G + rho X^T    [X X^T = G]",
        " = X^T (G + rho I_n)    [collect terms]",
    ]


def test_a_lemma_is_stated_before_it_is_used():
    assert get_proof_lines(Trace(m.D * (R - R_tau)), (tau - rho) * Trace(m.D * R * R_tau))[1:4] == [
        "write Q_1 = (G + rho I_n)^-1",
        "write Q_2 = (G + tau I_n)^-1",
        "(a) (tau - rho) Q_1 Q_2 = Q_1 - Q_2    [clear the inverses]",
    ]


def test_a_possibly_zero_divisor_is_reported():
    lhs, rhs = m.B * R * R_tau * m.D, m.B * R_tau * R * m.D
    assert get_proof_lines(lhs, rhs)[-1] == "and by continuity, also where tau - rho = 0"


def test_clearing_two_inverses_on_one_side_keeps_their_order():
    W, V = (m.positive_definite(name, m.p) for name in "WV")
    algebra = build_algebra([W, V], [], m.n)
    side = (W + I).I * (V + I).I * Sigma + I
    inverses = next(iter(algebra.expand(side))).word[:2]
    cleared = search._clear_inverses(algebra, side, search.Clearing(left=inverses))
    assert m.prove(cleared, (V + I) * (W + I) * side)


def test_the_common_normal_form_is_shown():
    assert get_proof_lines(G * R, R * G)[3].startswith(" = I_n - rho Q")


def test_a_cycle_of_steps_is_removed():
    Z = m.random_vector("Z", m.beta, m.symmetric("C", m.p))
    assert get_proof_lines(m.E(Z.T * m.x0 * m.x0.T * Z), m.E(Z.T * Sigma * Z))[1:] == [
        "   E[Z^T x_0 x_0^T Z]",
        " = E[Z^T Sigma Z]    [E[x_0 x_0^T] = Sigma]",
    ]


def test_shared_terms_are_not_rewritten():
    shared = m.E((m.x0.T * (m.B * m.eps - m.beta)) ** 2)
    assert "E[varepsilon] = 0" not in "".join(get_proof_lines(shared + Trace(B * X), shared + m.n))


def test_long_sums_are_split_into_segments_of_at_most_20_ems():
    risk = m.E((m.x0.T * (B * (X * m.beta + m.eps) - m.beta)) ** 2)
    segments = m.prove(risk, m.simplify(risk))._repr_markdown_().split("$")[1::2]
    assert len(segments) > 20
    assert max(map(estimate_width, segments)) <= 20  # ems, or 320 px


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (" - c", "{}- c"),
        (r" + \frac{b + c}{2}", r"{}+ \frac{b + c}{2}"),
        (r" + \left|b + c\right|", r"{}+ \left\vert{}b + c\right\vert{}"),
        (r" + \begin{matrix}b + c\end{matrix}", r"{}+ \begin{matrix}b + c\end{matrix}"),
    ],
)
def test_a_formula_is_split_only_at_top_level_signs(suffix, expected):
    assert format_inline_math("a" * 40 + suffix).split("$")[1::2] == ["a" * 40, expected]


def test_a_refutation_shows_the_counterexample_both_sides_and_the_residual():
    heading, example, left, right, residual = get_proof_lines(B * X, I)
    assert (heading, residual) == ("Refuted:", "left over = X^T G^-1 X - I_p")
    assert example.startswith("X = [[")
    assert left.startswith("left side = [[")
    assert right == "right side = [[1, 0], [0, 1]]"
    assert m.prove(B * X, I)._repr_markdown_().startswith("| Refuted |")
