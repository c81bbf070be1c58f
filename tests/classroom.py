"""A classroom in a temporary folder, for the tests of ``ridgeless grade``."""

import builtins
import csv
import json
import zipfile
from pathlib import Path

import nbformat

from ridgeless.cli import main
from ridgeless.teaching.handout.source import read_solution
from ridgeless.teaching.sample import fill_in_handout, make_sample_solution, run_all

SOLUTIONS = sorted((Path(__file__).parents[1] / "solutions").glob("*.ipynb"))

#: Two classes that version 0.1 set and marked: its own sample, and part of problem set 1.
RELEASED = Path(__file__).parent / "teaching" / "released-0.1.zip"


def read_asserts_solution():
    """A private set whose tests are plain asserts: 3 and 5 points, and 2 for a written answer."""
    with zipfile.ZipFile(RELEASED) as archive:
        return nbformat.reads(archive.read("own/solution.ipynb").decode(), 4)


def make_code_cell(source):
    return nbformat.v4.new_code_cell(source)


def find_cell_index(cells, name):
    """Of the cell with this nbgrader ID."""
    return [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in cells].index(name)


def write_download(path, day, files):
    """Write a zip of ``files``, dated as if it had been downloaded on that ``day``."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 3, day, 12, 0, 0)), content)
    return path


def get_column(grades, name):
    return {student: row[name] for student, row in grades.items()}


class Classroom:
    def __init__(self, directory, solution=None, options=()):
        self.directory, self.options = directory, list(options)
        self.solution = directory / "solution.ipynb"
        self.submissions_directory = directory / "inbox"
        self.out = directory / "marks"
        self.submissions_directory.mkdir()
        self.write_solution(solution or make_sample_solution())

    def write_solution(self, notebook):
        self.solution.write_text(json.dumps(notebook))

    def revise_cell(self, name, edit=None, points=None):
        """Pass the text of the solution's cell ``name`` through ``edit``, or set its points."""
        notebook = nbformat.read(self.solution, as_version=4)
        cell = notebook.cells[find_cell_index(notebook.cells, name)]
        if edit:
            cell.source = edit(cell.source)
        if points:
            cell.metadata.nbgrader.points = points
        self.write_solution(notebook)

    def add_submission(self, name, typed=None, edit=None, run=True, then=None, **answers):
        """A right submission, but for ``answers`` and the edits before and after it is ``run``."""
        answers = {key.replace("_", "-"): source for key, source in answers.items()}
        notebook = fill_in_handout(
            read_solution(self.solution), name if typed is None else typed, **answers
        )
        vars(builtins).pop("_", None)  # A doctest leaves it set, which turns off IPython's own.
        for step in edit, run and (lambda _: run_all(notebook)), then:
            if step:
                step(notebook.cells)
        path = self.submissions_directory / f"{name}.ipynb"
        path.write_text(json.dumps(notebook))
        return path

    def run_grade(self, *arguments, submissions=None):
        paths = self.solution, submissions or self.submissions_directory, "--out", self.out
        return main(list(map(str, ["grade", *paths, *self.options, *arguments])))

    def grade(self, *arguments, submissions=None):
        assert self.run_grade(*arguments, submissions=submissions) == 0
        return self.read_grades()

    def regrade(self, *arguments):
        assert main(list(map(str, ["regrade", self.out, *arguments]))) == 0
        return self.read_grades()

    def read_grades(self):
        self.summary = (self.out / "summary.txt").read_text()
        return {row["student"]: row for row in self.read_table("grades.csv")}

    def grade_column(self, name, *arguments):
        return get_column(self.grade(*arguments), name)

    def read_table(self, name):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def read_written_marks(self):
        return [row | {"revision": None} for row in self.read_table("written.csv")]

    def edit_table(self, name, student, /, where=(), **changes):
        """Change a student's rows of a table that match ``where``, as in a spreadsheet."""
        selector = dict(where, student=student).items()
        rows = [row | changes if selector <= row.items() else row for row in self.read_table(name)]
        with (self.out / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def read_feedback(self, student):
        return (self.out / "feedback" / f"{student}.html").read_text()
