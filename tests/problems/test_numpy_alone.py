"""The problem sets with only the packages that Python has in a browser."""

import subprocess
import sys

import nbformat
import pytest

from tools.make_exercises import ROOT

ABSENT = ["scipy", "sklearn", "matplotlib", "PIL", "vaderSentiment", "pandas"]


def run_solutions(sets, students, absent):
    """Run each set's cells for each student, in a Python that cannot import ``absent``."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent!r}))
for cells in {[[cell.source for cell in cells] for cells in sets]!r}:
    for student in {students!r}:
        namespace = {{"STUDENT_ID": student}}
        for cell in cells:
            exec(cell, namespace)
"""
    python = [sys.executable, "-X", "utf8", "-"]
    stdout = subprocess.check_output(python, input=script, encoding="utf-8")
    checks = sum(cell.id.endswith("-check") for cells in sets for cell in cells)
    assert stdout.count("Correct: ") == checks * len(students) >= 8


def read_solution_cells(*prefixes):
    """Each set's code for a student, in the cells whose IDs start with one of ``parts``."""
    return [
        [
            cell
            for cell in nbformat.read(path, as_version=4).cells
            if cell.cell_type == "code"
            and cell.id.startswith(prefixes)
            and "solution-only" not in cell.metadata.get("tags", [])
        ]
        for path in sorted(ROOT.glob("solutions/*.ipynb"))
    ]


@pytest.mark.slow
def test_every_solution_passes():
    """In set 6, s1901 has a design so near to singular that it takes the careful path."""
    run_solutions(read_solution_cells("intro", "p"), ["", "s001", "zoë", "s1901"], ABSENT)


def test_the_first_check_does_not_wait_for_sympy():
    run_solutions(read_solution_cells("intro", "p1-"), ["s001"], [*ABSENT, "sympy"])
