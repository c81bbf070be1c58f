"""Time ``ridgeless grade`` against ``nbgrader autograde``, and on a class ten times the size.

Run from the checkout: ``python -m benchmarks.grading``. Every student hands in the solution's
answers, run under an ID of their own, and both graders must give them all the automatic marks.
"""

import argparse
import csv
import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nbformat
import psutil
from nbgrader.api import Gradebook

from ridgeless.teaching.handout.source import Assignment, read_solution
from ridgeless.teaching.handout.strip import select_problems
from ridgeless.teaching.sample import fill_in_handout, run_all

SOLUTION = Path(__file__).parents[1] / "solutions" / "01-anisotropic-spectra.ipynb"
PROGRAMS = Path(sys.executable).parent


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure_command(arguments: list[str], directory: Path) -> Cost:
    """Wall time, and the peak resident memory of all a command's processes together."""
    env = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    start, peak = time.perf_counter(), 0
    with (directory / "log").open("w") as log:
        process = psutil.Popen(arguments, cwd=directory, env=env, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in processes))
            time.sleep(0.1)
    if process.returncode:
        raise RuntimeError((directory / "log").read_text())
    return Cost(time.perf_counter() - start, peak / 2**20)


def write_class(solution: Path, directory: Path, size: int) -> None:
    """Lay out submissions as nbgrader wants them. ridgeless reads the same folder."""
    source = read_solution(solution)
    for number in range(size):
        notebook = run_all(fill_in_handout(source, f"s{number}"))
        path = directory / "submitted" / f"s{number}" / "set" / "set.ipynb"
        path.parent.mkdir(parents=True)
        nbformat.write(notebook, path)


def time_ridgeless(
    solution: Path, directory: Path, size: int, full_marks: float, *flags: str
) -> Cost:
    out = directory / f"marks{len(flags)}"
    cost = measure_command(
        ["ridgeless", "grade", str(solution), "submitted", "--out", str(out), *flags], directory
    )
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["auto_score"]) for row in csv.DictReader(file)] == [full_marks] * size
    return cost


def time_nbgrader(solution: Path, directory: Path, size: int, full_marks: float) -> Cost:
    (directory / "source" / "set").mkdir(parents=True)
    nbformat.write(
        select_problems(read_solution(solution)), directory / "source" / "set" / "set.ipynb"
    )
    measure_command(["nbgrader", "generate_assignment", "set"], directory)
    cost = measure_command(["nbgrader", "autograde", "set"], directory)
    with Gradebook(f"sqlite:///{directory}/gradebook.db") as book:
        assert [row["score"] for row in book.submission_dicts("set")] == [full_marks] * size
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=40, help="the class that both mark")
    parser.add_argument("--large", type=int, default=400, help="the larger class")
    parser.add_argument("--full", action="store_true", help="time nbgrader on that one too")
    parser.add_argument("--solution", type=Path, default=SOLUTION)
    options = parser.parse_args()
    solution, small = options.solution.resolve(), options.small
    graded = Assignment(read_solution(solution)).graded
    full_marks = sum(slot.points for slot in graded if not slot.is_manual)

    print("| Grader | Submissions | Time (s) | Each (s) | Speed-up | Peak memory (MB) |")
    print("|---|--:|--:|--:|--:|--:|")
    baseline = None
    for size in small, options.large:
        with tempfile.TemporaryDirectory() as directory:
            write_class(solution, Path(directory), size)
            job = solution, Path(directory), size, full_marks
            timers = {
                "nbgrader autograde": partial(time_nbgrader, *job),
                "ridgeless grade": partial(time_ridgeless, *job),
                "ridgeless grade --recorded": partial(time_ridgeless, *job, "--recorded"),
            }
            for name, timer in list(timers.items())[0 if size == small or options.full else 1 :]:
                cost = timer()
                each = cost.seconds / size
                baseline = each if name.startswith("nbgrader") else baseline
                print(
                    f"| `{name}` | {size} | {cost.seconds:.1f} | {each:.3f} "
                    f"| {(baseline or each) / each:.1f}× | {cost.megabytes:.0f} |",
                    flush=True,
                )
    print(f"\n{solution.name}, on {os.process_cpu_count()} cores.")


if __name__ == "__main__":
    main()
