"""The size limits and the timeout raise errors that name them. No test asserts a duration."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy

from ridgeless.symbolic import Model, exact_risk, inputs, prove_entrywise, symbolic_matrix

m = Model()
I, P = sympy.Identity(m.p), m.X.T * m.G.I * m.X
A, K = (sympy.MatrixSymbol(name, m.p, m.p) for name in "AK")
xs = sympy.symbols("x:12")


def build_nested_expression(depth, step=lambda inner: P * inner + I):
    expr = A
    for _ in range(depth):
        expr = step(expr)
    return expr


def test_nesting_depth_16_is_within_the_limits():
    assert m.prove(build_nested_expression(16), P * A + 15 * P + I)


TOO_LARGE = {
    "maximum depth of 100": lambda: m.prove(build_nested_expression(400), I),
    "more than 100,000 nodes": lambda: m.prove(build_nested_expression(40, lambda x: x + P * x), I),
    "more than 500 terms": lambda: m.simplify((A + K) ** 30),
    "exceeds the limit of 50": lambda: m.simplify(A**10**9),
    "over 120 factors": lambda: m.simplify((A**50) ** 50),
    "dimension exceeds 100": lambda: m.prove(m.matrix("A", 999, 999), 0),
    "too large to evaluate": lambda: m.prove(m.p**m.p**m.p**m.p * A, A),
    r"factorial\(factorial.* too large": lambda: m.prove(
        sympy.factorial(sympy.factorial(9 * m.p)) * A, A
    ),
    "lhs has a power with exponent 40": lambda: m.prove((sum(xs) ** 40 + 1) * A, A),
    "rhs has a power with exponent 1000000000": lambda: prove_entrywise(1, xs[0] ** 10**9),
    "X has a power with exponent 40": lambda: exact_risk(
        [[sum(xs) ** 40]], [1], test_cov=1, noise_cov=1
    ),
}


@pytest.mark.parametrize("message", TOO_LARGE)
def test_the_error_names_the_exceeded_limit(message):
    with pytest.raises(ValueError, match=message):
        TOO_LARGE[message]()


TOO_SLOW = [
    lambda: exact_risk(symbolic_matrix("x", 4, 5), [1] * 5, test_cov=1, noise_cov=1),
    lambda: prove_entrywise(
        *(sum(f(x) for x in xs) ** 3 for f in (lambda x: 1 / (x + 1), lambda x: 1 - x / (x + 1)))
    ),
    lambda: m.prove(((xs[0] ** 50 + 1) ** 20 + xs[1]) ** 3 * A, A),
]


@pytest.mark.parametrize("job", TOO_SLOW)
def test_the_timeout_interrupts_a_worker_thread(job, monkeypatch):
    monkeypatch.setattr(inputs, "TIMEOUT_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match=r"limit of 0\.2 seconds"):
        pool.submit(job).result()


def test_the_timeout_excludes_cpu_time_of_other_threads(monkeypatch):
    monkeypatch.setattr(inputs, "TIMEOUT_SECONDS", 0.2)
    deadline = time.process_time() + 0.4

    def run_busy_loop():
        while time.process_time() < deadline:
            pass

    with ThreadPoolExecutor(1) as pool, inputs.enforce_timeout(""):
        pool.submit(run_busy_loop).result()
        assert m.prove(A, A)


@pytest.mark.slow
def test_a_claim_is_proved_in_16_concurrent_threads():
    rho = sympy.Symbol("rho", positive=True)
    sides = (m.X.T * m.X + rho * I).I * m.X.T, m.X.T * (m.G + rho * sympy.Identity(m.n)).I
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda _: m.prove(*sides), range(16)))


def test_the_previous_trace_function_is_restored():
    previous, hook = sys.gettrace(), lambda *_: None
    sys.settrace(hook)
    try:
        m.prove(P * P, P)
        assert sys.gettrace() is hook
    finally:
        sys.settrace(previous)
