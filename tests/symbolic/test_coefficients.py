"""Claims with decimal, irrational, huge or tiny coefficients."""

import pytest
import sympy

from ridgeless.symbolic import Model

m = Model()
X, G, I_n, I_p = m.X, m.G, sympy.Identity(m.n), sympy.Identity(m.p)
P, rho = X.T * G.I * X, sympy.Symbol("rho", positive=True)


def test_a_twelfth_power_with_a_square_root_is_proved():
    root = sympy.sqrt(m.n)
    assert m.prove((I_p - X.T * X / root) ** 12 * X.T, X.T * (I_n - G / root) ** 12)


@pytest.mark.parametrize("exponent", [-200, -20, 20, 200])
def test_the_verdict_does_not_depend_on_a_scale_factor(exponent):
    scale = sympy.exp(exponent * rho)
    assert m.prove(scale * P * P, scale * P)
    assert m.prove(scale * P * P - scale * P, 0)
    assert m.prove(scale * P * m.Sigma, scale * m.Sigma * P).verdict == "refuted"


def test_a_short_decimal_is_parsed_as_an_exact_rational():
    assert m.prove(0.5 * P + 0.1 * P * P, 3 * P / 5)
    assert m.prove(rho**0.5 * P, sympy.sqrt(rho) * P)
    assert m.prove(0.333 * P, P / 3).verdict == "refuted"
    assert m.prove(P + 1e-20 * P, P).verdict == "refuted"
