"""Time the numerical core against what a user would write instead.

Run from the checkout: ``python -m benchmarks.risk``. It prints the tables of docs/performance.md.
"""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.linear_model import LinearRegression, Ridge

import ridgeless
from benchmarks.timing import (
    Call,
    Clock,
    format_milliseconds,
    format_ratio,
    measure_best_times,
    print_header,
    print_row,
    run_benchmark,
)
from ridgeless._linalg.arrays import EPSILON, Array

PEERS = ("`pinv`", "Cholesky", "scikit-learn")


def solve_by_pinv(X: Array, y: Array | None = None) -> Array:
    B: Array = np.linalg.pinv(X, max(X.shape) * EPSILON)  # the cut-off of `lstsq`
    return B if y is None else B @ y


def solve_by_cholesky(X: Array, y: Array | None = None) -> Array:
    if len(X) > X.shape[1]:
        return cho_solve(cho_factor(X.T @ X), X.T if y is None else X.T @ y)
    factor = cho_factor(X @ X.T)
    return cho_solve(factor, X).T if y is None else X.T @ cho_solve(factor, y)


def solve_by_sklearn(X: Array, y: Array | None = None) -> Array:
    model = LinearRegression(fit_intercept=False)
    return model.fit(X, np.eye(len(X)) if y is None else y).coef_.T


@dataclass
class Problem:
    """Gaussian rows with eigenvalues j^(−decay), and a different noise variance for each label."""

    n: int
    p: int
    decay: float = 1.0

    def __post_init__(self) -> None:
        rng = np.random.default_rng(0)
        self.spectrum = np.arange(1.0, self.p + 1) ** -self.decay
        self.X = ridgeless.random_design(self.n, self.spectrum, rng)
        self.beta, self.noise = rng.standard_normal(self.p), rng.uniform(0.5, 2, self.n)
        self.test_cov = self.spectrum
        self.covariance: ridgeless.Covariance | None = None  # what the library gets in its place

    def call_library(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        options |= {"test_cov": self.covariance or self.test_cov, "noise_cov": self.noise}
        return function(self.X, self.beta, *args, **options)

    def compute_risk(self, B: Array) -> float:
        """The risk by its definition, for a B that may use only the first rows or columns."""
        p, n = B.shape
        a = -self.beta
        a[:p] += B @ (self.X[:n] @ self.beta)
        if self.test_cov.ndim == 2:
            amplification = np.sum(B * (self.test_cov @ B), axis=0)
            return float(a @ self.test_cov @ a + amplification @ self.noise)
        return float(self.spectrum @ a**2 + self.spectrum[:p] @ B**2 @ self.noise[:n])


@dataclass
class Job:
    name: str
    ours: Call
    peers: dict[str, Call]
    min_ratios: dict[str, float] = field(default_factory=dict)
    products: Call | None = None


def make_job(
    name: str, ours: Call, peer: Callable[[Any], Any], count: int, *min_ratios: float
) -> Job:
    """Compare with the first `count` of the three solvers, each used in the same way."""
    solvers = list(zip(PEERS, (solve_by_pinv, solve_by_cholesky, solve_by_sklearn), strict=True))[
        :count
    ]
    peers: dict[str, Call] = {label: partial(peer, solver) for label, solver in solvers}
    return Job(name, ours, peers, dict(zip(PEERS, min_ratios, strict=False)))


def make_risk_job(name: str, problem: Problem, count: int, *min_ratios: float) -> Job:
    job = make_job(
        f"{name}, {problem.n:,}×{problem.p:,}",
        lambda: problem.call_library(ridgeless.risk).total,
        lambda solver: problem.compute_risk(solver(problem.X)),
        count,
        *min_ratios,
    )
    if min_ratios:
        scaled = problem.X * np.sqrt(problem.spectrum)
        job.products = lambda: (problem.X @ problem.X.T, scaled @ scaled.T)
    return job


def make_samples_job(name: str, problem: Problem, count: int, *min_ratios: float) -> Job:
    return make_job(
        f"{name}, {problem.n:,}×{problem.p:,}",
        lambda: problem.call_library(ridgeless.risk_by_samples).total,
        lambda solver: [
            problem.compute_risk(solver(problem.X[:k])) for k in range(1, problem.n + 1)
        ],
        count,
        *min_ratios,
    )


def make_widths_job(name: str, problem: Problem, count: int, *min_ratios: float) -> Job:
    return make_job(
        f"{name}, {problem.n:,}×{problem.p:,}",
        lambda: problem.call_library(ridgeless.risk_by_features).total,
        lambda solver: [
            problem.compute_risk(solver(problem.X[:, :k])) for k in range(1, problem.p + 1)
        ],
        count,
        *min_ratios,
    )


def make_penalties_job(problem: Problem) -> Job:
    penalties, I = np.logspace(-3, 3, 200), np.eye(problem.n)

    def loop_cholesky() -> list[float]:
        G = problem.X @ problem.X.T
        return [
            problem.compute_risk(cho_solve(cho_factor(G + rho * I), problem.X).T)
            for rho in penalties
        ]

    def loop_sklearn() -> list[float]:
        return [
            problem.compute_risk(Ridge(rho, fit_intercept=False).fit(problem.X, I).coef_.T)
            for rho in penalties
        ]

    return Job(
        f"200 penalties, {problem.n:,}×{problem.p:,}",
        lambda: problem.call_library(ridgeless.risk_by_penalty, penalties).total,
        {PEERS[1]: loop_cholesky, PEERS[2]: loop_sklearn},
        {PEERS[1]: 50},
    )


def make_fit_job(problem: Problem) -> Job:
    y = problem.X @ problem.beta + problem.noise
    return make_job(
        f"`fit`, {problem.n:,}×{problem.p:,}",
        lambda: ridgeless.fit(problem.X, y),
        lambda f: f(problem.X, y),
        3,
    )


def make_simulation_job(problem: Problem, trials: int) -> Job:
    def simulate_in_one_batch(solver: Any) -> float:
        rng = np.random.default_rng(0)
        y = problem.X @ problem.beta + rng.standard_normal((trials, problem.n)) * np.sqrt(
            problem.noise
        )
        points = rng.standard_normal((trials, problem.p)) * np.sqrt(problem.spectrum)
        return float(
            np.mean(np.sum(points * (y @ solver(problem.X).T - problem.beta), axis=1) ** 2)
        )

    return make_job(
        f"`simulate`, {trials:,} trials, {problem.n:,}×{problem.p:,}",
        lambda: problem.call_library(ridgeless.simulate, trials=trials, seed=0).mean,
        simulate_in_one_batch,
        2,
    )


def iter_jobs() -> Iterator[Job]:
    yield make_risk_job("One risk", Problem(20, 60), 3, 1)
    yield make_risk_job("One risk", Problem(200, 2000), 3, 5, 1.7)
    yield make_risk_job("One risk", Problem(500, 5000), 3, 5, 1.7)
    yield make_risk_job("One risk", Problem(200, 100_000), 2, 20, 2)
    yield make_samples_job("All sample sizes", Problem(300, 600), 2, 150, 50)
    yield make_widths_job("All widths", Problem(200, 800), 2, 100, 25)
    yield make_penalties_job(Problem(200, 2000))
    yield make_samples_job("All sample sizes", Problem(400, 100), 2)
    yield make_fit_job(Problem(200, 2000))
    yield make_fit_job(Problem(2000, 200))
    yield make_simulation_job(Problem(200, 2000), 5000)
    yield make_risk_job("One risk", Problem(2000, 200), 2)
    dense = Problem(200, 2000)
    dense.test_cov = 0.5 ** np.abs(np.subtract.outer(np.arange(2000), np.arange(2000)) / 10)
    yield make_risk_job("One risk, dense Σ as an array", dense, 2)
    dense.covariance = ridgeless.Covariance(dense.test_cov)
    job = make_risk_job("One risk, dense Σ as a `Covariance`", dense, 2)
    yield replace(job, min_ratios={PEERS[1]: 1.7})
    yield make_risk_job("One risk, spectrum j⁻³", Problem(200, 2000, 3), 1)
    yield make_risk_job("One risk, spectrum j⁻⁸", Problem(200, 2000, 8), 1)
    repeated = Problem(200, 2000)
    repeated.X[150:] = repeated.X[:50]
    yield make_risk_job("One risk, 50 repeated rows", repeated, 1)
    yield make_samples_job("All sample sizes, spectrum j⁻⁸", Problem(100, 400, 8), 1)
    yield make_widths_job("All widths, spectrum j⁻⁸", Problem(100, 400, 8), 1)


def print_speed_table(only: str, clock: Clock) -> None:
    print_header("Job", "Time (ms)", *(f"Over {peer}" for peer in PEERS), "Two products (ms)")
    for job in iter_jobs():
        if only not in job.name:
            continue
        calls = [job.ours, *job.peers.values(), *([job.products] if job.products else [])]
        times, results = measure_best_times(calls, clock)
        cells = dict.fromkeys(PEERS, "")
        for peer, seconds, result in zip(job.peers, times[1:], results[1:], strict=False):
            # Simulations use different random numbers, so they agree only roughly.
            tolerance = 0.2 if "simulate" in job.name else 1e-5
            if not np.allclose(result, results[0], rtol=tolerance):
                raise SystemExit(f"{job.name}: {peer} gives a different answer")
            cells[peer] = format_ratio(seconds / times[0], job.min_ratios.get(peer))
        products = format_milliseconds(times[-1]) if job.products else ""
        print_row(job.name, format_milliseconds(times[0]), *cells.values(), products)


def measure_peak_megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_memory_table() -> None:
    print_header("Job", "X (MB)", "Peak on top of the arguments (MB)")
    huge, small = Problem(200, 1_000_000), Problem(200, 2000)

    def measure_job(
        name: str, problem: Problem, function: Callable[..., Any], **options: int
    ) -> None:
        peak = measure_peak_megabytes(lambda: problem.call_library(function, **options))
        print_row(
            f"{name}, {problem.n:,}×{problem.p:,}", f"{problem.X.nbytes / 1e6:,.0f}", f"{peak:,.0f}"
        )

    measure_job("One risk", huge, ridgeless.risk)
    huge = Problem(200, 400_000)
    huge.X[-1] = huge.X[0]
    measure_job("One risk, a repeated row", huge, ridgeless.risk)
    for trials in (1000, 20_000):
        measure_job(
            f"`simulate`, {trials:,} trials", small, ridgeless.simulate, trials=trials, seed=0
        )


def print_import_table() -> None:
    modules = ("numpy", "ridgeless")
    calls: list[Call] = [
        partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)
        for module in modules
    ]
    print_header("Start Python and import", "Time (ms)")
    for module, seconds in zip(
        modules, measure_best_times(calls, time.perf_counter)[0], strict=True
    ):
        print_row(f"`{module}`", f"{1000 * seconds:.0f}")


def print_other_tables() -> None:
    print("\n### Memory\n")
    print_memory_table()
    print("\n### Import\n")
    print_import_table()


if __name__ == "__main__":
    run_benchmark(print_speed_table, print_other_tables)
