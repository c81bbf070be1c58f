"""Time the other estimators, and the fits to real data, against what a user would call instead.

Run from the checkout: ``python -m benchmarks.estimators``. It prints tables of docs/performance.md.
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.linalg import LinAlgWarning, cho_factor, cho_solve
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, SplineTransformer

import ridgeless
from benchmarks.risk import Problem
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
from ridgeless._linalg.arrays import Array
from ridgeless.sklearn import RidgelessCV, RidgelessRegressor

PENALTIES = np.logspace(-3, 3, 100)


class Comparison(NamedTuple):
    name: str
    peer: str
    ours: Call
    baseline: Call
    min_ratio: float | None = None
    tolerance: float = 1e-5  # on the difference in results, over the largest


def add_labels(X: Any, targets: int = 1) -> tuple[Any, Array]:
    rng = np.random.default_rng(1)
    signal = X @ rng.standard_normal((X.shape[1], targets))
    return X, (signal + signal.std() * rng.standard_normal(signal.shape)).squeeze()


def compare_models(
    name: str, ours: Any, baseline: Any, X: Any, y: Array, **options: Any
) -> Comparison:
    """Fit each model, and compare a few of its predictions."""
    calls = [lambda model=model: model.fit(X, y).predict(X[:5]) for model in (ours, baseline)]
    name = f"{name}, {X.shape[0]:,}×{X.shape[1]:,}"
    return Comparison(name, f"`{type(baseline).__name__}`", calls[0], calls[1], **options)


def compare_selection(name: str, X: Any, targets: int = 1, **options: Any) -> Comparison:
    pair = RidgelessCV(PENALTIES), RidgeCV(PENALTIES)
    return compare_models(f"`RidgelessCV`{name}", *pair, *add_labels(X, targets), **options)


def compare_kernel_search(n: int, min_ratio: float | None = None) -> Comparison:
    X, grid = np.random.default_rng(0).standard_normal((n, 10)), np.logspace(-3, 1, 20)
    y = np.sin(X[:, 0]) + np.random.default_rng(1).normal(0, 0.3, n)
    ours = RidgelessCV(grid, "rbf", fit_intercept=False)
    baseline = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": grid}, cv=5)
    # Five folds may choose a neighbouring penalty.
    return compare_models(
        "A kernel, 20 penalties", ours, baseline, X, y, min_ratio=min_ratio, tolerance=0.2
    )


def compute_ridge_matrix(X: Array) -> Array:
    if len(X) > X.shape[1]:
        return compute_ridge_matrix(X.T).T
    return cho_solve(cho_factor(X @ X.T + 1e-3 * np.eye(len(X))), X).T


def compute_descent_matrix(X: Array) -> Array:
    """B after 100 steps of size 0.001, from the eigenvectors of the smaller Gram matrix."""
    if len(X) > X.shape[1]:
        return compute_descent_matrix(X.T).T
    values, U = np.linalg.eigh(X @ X.T)
    return X.T @ (U * (-np.expm1(100 * np.log1p(-1e-3 * values)) / values) @ U.T)


def list_subsets(problem: Problem, by_rows: bool) -> tuple[Any, list[Array]]:
    """Return the library's curve, and the designs that a loop would fit."""
    if by_rows:
        return ridgeless.risk_by_samples, [problem.X[: k + 1] for k in range(problem.n)]
    return ridgeless.risk_by_features, [problem.X[:, : k + 1] for k in range(problem.p)]


def compare_curve(
    name: str, problem: Problem, by_rows: bool, descent: bool = False, **options: Any
) -> Comparison:
    function, parts = list_subsets(problem, by_rows)
    estimator = ridgeless.EarlyStopping(100, 1e-3) if descent else ridgeless.Ridge(1e-3)
    matrix = compute_descent_matrix if descent else compute_ridge_matrix
    return Comparison(
        f"{name}, {problem.n:,}×{problem.p:,}",
        "`eigh` loop" if descent else "Cholesky loop",
        lambda: problem.call_library(function, estimator=estimator).total,
        lambda: [problem.compute_risk(matrix(part)) for part in parts],
        **options,
    )


def compare_steps(problem: Problem) -> Comparison:
    steps = np.arange(1, 101) ** 2
    descents = [ridgeless.EarlyStopping(t, 1e-3) for t in steps.tolist()]
    return Comparison(
        f"100 step counts, {problem.n:,}×{problem.p:,}",
        "Loop over `risk`",
        lambda: problem.call_library(ridgeless.risk_by_steps, steps, step_size=1e-3).total,
        lambda: [
            problem.call_library(ridgeless.risk, estimator=descent).total for descent in descents
        ],
        30,
    )


def compare_exact_curve(name: str, problem: Problem, by_rows: bool, skip: int = 0) -> Comparison:
    """Compare all but the first `skip` points, at which `pinv` is not accurate."""
    function, parts = list_subsets(problem, by_rows)
    return Comparison(
        f"{name}, {problem.n:,}×{problem.p:,}",
        "`pinv` loop",
        lambda: problem.call_library(function).total[skip:],
        lambda: [problem.compute_risk(np.linalg.pinv(X, 1e-12).astype(float)) for X in parts][
            skip:
        ],
    )


def compare_amplification(X: Any, X0: Any) -> Comparison:
    n, model = X.shape[0], RidgelessRegressor(1, fit_intercept=False)

    def solve_by_cholesky() -> Array:
        inverse = cho_solve(cho_factor((X @ X.T).toarray() + np.eye(n)), np.eye(n))
        return np.mean(((X0 @ X.T).toarray() @ inverse) ** 2, axis=0)

    name = f"Amplification, n-grams, {n:,}×{X.shape[1]:,}"
    return Comparison(
        name, "Cholesky", lambda: model.fit(X, np.ones(n)).amplification(X0), solve_by_cholesky
    )


def iter_real_data_comparisons() -> Iterator[Comparison]:
    """Categorical, unscaled and sparse designs, on which X is singular or XXᵀ loses digits."""
    rng = np.random.default_rng(0)
    categories = rng.integers([2, 5, 7, 12, 24, 50, 90], size=(18_000, 7))
    one_hot = OneHotEncoder(sparse_output=False).fit_transform(categories)
    two_huge = rng.standard_normal((450, 1100)) * np.r_[1e5, 1e4, np.ones(1098)]
    sparse = scipy.sparse.random_array((18_000, 600), density=0.01, format="csr", rng=0)
    quadratic = PolynomialFeatures(include_bias=False).fit_transform(load_breast_cancer().data)
    yield compare_selection(", one-hot", one_hot, min_ratio=5)
    yield compare_selection(", two huge columns", two_huge, min_ratio=2, tolerance=0.01)
    pair = RidgelessRegressor(), LinearRegression()
    yield compare_models("The exact fit, one-hot", *pair, *add_labels(one_hot), min_ratio=2)
    for name, X in ("one-hot", one_hot), ("sparse", sparse), ("quadratic features", quadratic):
        pair = RidgelessRegressor(1), Ridge(1, tol=1e-10)
        yield compare_models(f"One penalty, {name}", *pair, *add_labels(X), min_ratio=1)


def iter_bundled_data_comparisons() -> Iterator[Comparison]:
    """scikit-learn's own data sets, through its transformers."""
    cancer, digits = load_breast_cancer().data, load_digits().data
    designs = {
        "wine": load_wine().data,
        "digits": digits,
        "cubic diabetes": PolynomialFeatures(3).fit_transform(load_diabetes(scaled=False).data),
        "breast-cancer splines": SplineTransformer().fit_transform(cancer),
        "quadratic digits": PolynomialFeatures().fit_transform(digits[:500]),
        "one-hot digits": OneHotEncoder().fit_transform(digits),
    }
    for name, X in designs.items():
        yield compare_selection(f", {name}", X, tolerance=1e-3)
        pair = RidgelessRegressor(1), Ridge(1, tol=1e-10)
        yield compare_models(f"One penalty, {name}", *pair, *add_labels(X))
    # On this design the default solver of `Ridge` is wrong in the third digit.
    pair = RidgelessRegressor(1), Ridge(1, solver="svd")
    wide = PolynomialFeatures().fit_transform(cancer[:300])
    yield compare_models("One penalty, quadratic features, by SVD", *pair, *add_labels(wide))


def iter_comparisons() -> Iterator[Comparison]:
    yield compare_selection("", Problem(300, 3000).X, min_ratio=2)
    yield compare_selection("", Problem(1000, 2000).X, min_ratio=2)
    yield compare_selection("", Problem(5000, 200).X, min_ratio=10)
    yield compare_kernel_search(800, min_ratio=10)
    yield compare_curve("Ridge at all sample sizes", Problem(300, 600), True, min_ratio=25)
    yield compare_steps(Problem(200, 2000))
    yield from iter_real_data_comparisons()
    yield from iter_bundled_data_comparisons()

    grams = ridgeless.datasets.ngram_features(ridgeless.datasets.load_word_ratings().words)
    grams = grams[np.random.default_rng(0).permutation(grams.shape[0])]
    sparse = scipy.sparse.random_array((20_000, 500), density=0.01, format="csr", rng=0)
    yield compare_selection("", Problem(40, 15).X)
    yield compare_selection(", 30 targets", Problem(500, 1500).X, 30)
    yield compare_selection(", 30 targets", Problem(3000, 100).X, 30)
    yield compare_selection(", spectrum j⁻⁴", Problem(500, 1500, 4).X)
    yield compare_selection(", spectrum j⁻⁸", Problem(3000, 150, 8).X)
    yield compare_selection(
        ", one feature 1e5 times the rest",
        Problem(500, 1000, 0).X * np.r_[1e5, np.ones(999)],
        tolerance=0.01,
    )
    yield compare_selection(", n-grams", grams[:200])
    yield compare_selection(", n-grams", grams[:2000])
    yield compare_selection(", sparse", sparse)
    yield compare_kernel_search(60)
    for X in Problem(40, 15).X, Problem(500, 3000).X, Problem(20_000, 200).X:
        yield compare_models(
            "The exact fit", RidgelessRegressor(), LinearRegression(), *add_labels(X)
        )
        yield compare_models("One penalty", RidgelessRegressor(1), Ridge(1), *add_labels(X))
    for X in grams[:2000], sparse:  # its solver for these stops at a tolerance
        pair = RidgelessRegressor(1), Ridge(1, tol=1e-8)
        yield compare_models("One penalty, sparse", *pair, *add_labels(X))
    pair = RidgelessRegressor(1, "rbf", fit_intercept=False), KernelRidge(1, kernel="rbf")
    yield compare_models("One penalty, a kernel", *pair, *add_labels(Problem(1500, 10).X))
    yield compare_amplification(grams[:2000], grams[2000:])
    yield compare_curve("Ridge at all sample sizes, spectrum j⁻⁸", Problem(200, 500, 8), True)
    yield compare_curve("Ridge at all sample sizes", Problem(2000, 40), True)
    yield compare_curve("Ridge at all widths", Problem(100, 500), False)
    yield compare_curve("Ridge at all widths, spectrum j⁻⁸", Problem(100, 500, 8), False)
    yield compare_curve(
        "Early stopping at all sample sizes", Problem(150, 1500), True, descent=True
    )
    yield compare_curve("Early stopping at all widths", Problem(50, 1000), False, descent=True)
    polynomial, one_hot = Problem(5000, 20), Problem(150, 450)
    polynomial.X = np.vander(np.random.default_rng(0).uniform(-1, 1, 5000), 20)
    one_hot.X = OneHotEncoder().fit_transform(load_digits().data).toarray()[:150, :450]
    yield compare_exact_curve("All sample sizes, Vandermonde", polynomial, True, skip=100)
    yield compare_exact_curve("All widths, one-hot digits", one_hot, False)


def print_speed_table(only: str, clock: Clock) -> None:
    warnings.simplefilter("ignore", LinAlgWarning)  # from `Ridge`, on the quadratic features
    print_header("Job", "Peer", "Time (ms)", "Ratio")
    for comparison in iter_comparisons():
        if only in comparison.name:
            times, (ours, baseline) = measure_best_times(
                [comparison.ours, comparison.baseline], clock
            )
            if np.abs(ours - baseline).max() > comparison.tolerance * np.abs(ours).max():
                raise SystemExit(f"{comparison.name}: {comparison.peer} gives a different answer")
            print_row(
                comparison.name,
                comparison.peer,
                format_milliseconds(times[0]),
                format_ratio(times[1] / times[0], comparison.min_ratio),
            )


WORDS_SCRIPT = """
import re, time, numpy as np, ridgeless
from ridgeless import Covariance, Ridge, choose_penalty, regress, risk
lexicon = ridgeless.datasets.load_word_ratings()
grams = ridgeless.datasets.ngram_features(lexicon.words)
train, test = np.split(np.random.default_rng(0).permutation(len(lexicon.words)), [5000])
X, X0, y, beta = grams[train], grams[test], lexicon.ratings[train, 0], np.ones(grams.shape[1])
start = time.perf_counter()
{}
seconds, status = time.perf_counter() - start, open("/proc/self/status").read()
print(seconds, int(re.search("VmHWM:(.*)kB", status)[1]) * 1024 / 1e9)
"""


def print_words_table() -> None:
    """Run each job in a new process. Read VmHWM, since `ru_maxrss` includes the parent's peak."""
    print("\n### 5,000 words\n")
    print_header("Job", "Seconds", "Peak GB of the process")
    python = partial(subprocess.check_output, text=True)
    for call in [
        "regress(X, y, intercept=True).amplification(X0)",
        "regress(X, y, Ridge(10), intercept=True).amplification(X0)",
        "choose_penalty(X, y, intercept=True)",
        "risk(X, beta, test_cov=Covariance.from_points(X0), noise_cov=1)",
    ]:
        seconds, peak = map(
            float, python([sys.executable, "-c", WORDS_SCRIPT.format(call)]).split()
        )
        print_row(f"`{call}`", f"{seconds:.0f}", f"{peak:.1f}")


if __name__ == "__main__":
    run_benchmark(print_speed_table, print_words_table)
