"""What the library's benchmarks share: the clock, the tables and the command line."""

import argparse
import os
import platform
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
import sklearn
from threadpoolctl import threadpool_info, threadpool_limits

Call = Callable[[], Any]
Clock = Callable[[], float]


def measure_best_times(calls: list[Call], clock: Clock) -> tuple[list[float], list[Any]]:
    """Interleave `calls` for five rounds, and return each minimum time. Slow calls get fewer."""
    best, elapsed, results = [np.inf] * len(calls), [0.0] * len(calls), [None] * len(calls)
    for _ in range(5):
        for i, call in enumerate(calls):
            round_end = elapsed[i] + 0.06
            while elapsed[i] < min(round_end, 1.2):
                start = clock()
                results[i] = call()
                seconds = clock() - start
                best[i], elapsed[i] = min(best[i], seconds), elapsed[i] + seconds
    return best, results


def format_ratio(value: float, min_ratio: float | None = None) -> str:
    text = f"{value:,.0f}×" if value >= 10 else f"{value:.1f}×"
    return (
        f"{text} ({min_ratio:g}{'' if value >= min_ratio else ', missed'})" if min_ratio else text
    )


def format_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3g}" if seconds < 0.1 else f"{1000 * seconds:,.0f}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


def run_benchmark(
    print_speed_table: Callable[[str, Clock], None], print_other_tables: Call
) -> None:
    """Print the speed table on one thread, and then the other tables."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", default="", help="time only the jobs whose name contains this")
    parser.add_argument("--busy", action="store_true", help="for a busy machine: use CPU time")
    options = parser.parse_args()
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print(
        f"Measured on {os.cpu_count()} {platform.machine()} cores with Python "
        f"{platform.python_version()}, numpy {np.__version__}, scipy {scipy.__version__}, "
        f"scikit-learn {sklearn.__version__} and {blas['internal_api']} {blas['version']} "
        f"({blas.get('architecture', 'default')} kernels)."
    )
    print("\n### One thread\n")
    with threadpool_limits(1):
        print_speed_table(options.only, time.process_time if options.busy else time.perf_counter)
    if not options.only:
        print_other_tables()
