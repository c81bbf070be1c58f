"""An output directory through a term: resubmissions, rulings, corrected keys and other homework."""

import base64
import json
import random
import shutil

import pytest

from classroom import SOLUTIONS, Classroom, find_cell_index, get_column, write_download
from ridgeless.cli import main
from ridgeless.teaching.handout.source import read_solution
from ridgeless.teaching.sample import make_sample_solution

BLANK, WRONG = "YOUR ANSWER HERE", "variance, factor = 0, 0"
DOUBLED = "variance, factor = 2 * sigma**2 * np.sum(np.linalg.pinv(X) ** 2), c**-2"
FILE_NAMES = {
    "canvas": "name_{number}_{file_id}_hw.ipynb",
    "moodle": "Name_{number}_assignsubmission_file/hw.ipynb",
    "plain": "{number}.ipynb",
}


@pytest.fixture
def classroom(recorded_classroom):
    return recorded_classroom


def make_notebook(classroom, student, **changes):
    path = classroom.add_submission(student, **{"why": BLANK} | changes)
    content = path.read_text()
    path.unlink()
    return content


def double_the_key(classroom):
    classroom.revise_cell("variance-test", lambda text: text.replace("gain = ", "gain = 2 * "))
    classroom.revise_cell("variance", lambda text: text.replace("variance = ", "variance = 2 * "))


@pytest.mark.parametrize("site", FILE_NAMES)
@pytest.mark.parametrize("order", ["first late first", "late first", "first late copy"])
def test_an_earlier_download_does_not_undo_a_resubmission(classroom, site, order):
    downloads = {}
    for day, (name, changes) in enumerate({"first": {"variance": WRONG}, "late": {}}.items(), 1):
        path = FILE_NAMES[site].format(number=11, file_id=day)
        files = {path: make_notebook(classroom, "11", **changes)}
        downloads[name] = write_download(classroom.directory / f"{name}.zip", day, files)
    downloads["copy"] = classroom.directory / "copy"
    shutil.unpack_archive(downloads["first"], downloads["copy"])  # Its files are dated now.
    for name in order.split():
        row = classroom.grade(submissions=downloads[name])["11"]
    assert row["score"] == "7"
    assert "has an older file" in row["notes"]
    assert classroom.regrade("--ignore", row["files"])["11"]["score"] == "3"


def test_downloading_again_does_not_undo_a_file_that_was_sent_by_email(classroom):
    site = {FILE_NAMES["moodle"].format(number=11): make_notebook(classroom, "11", variance=WRONG)}
    for day, files in enumerate([site, {"11.ipynb": make_notebook(classroom, "11")}, site], 1):
        grades = classroom.grade(
            submissions=write_download(classroom.directory / "a.zip", day, files)
        )
    assert grades["11"]["score"] == "7"


def test_deleting_one_of_two_notebooks_selects_the_other(classroom):
    classroom.add_submission("a", why=BLANK)
    second = classroom.add_submission("a (1)", typed="a")
    assert classroom.grade_column("status") == {"a": "several files"}
    second.unlink()
    assert classroom.grade_column("score") == {"a": "7"}


def rename_stream(notebook):
    notebook.cells[2].source = notebook.cells[2].source.replace('"sample"', '"week 2"')


def change_title(notebook):
    notebook.cells[0].source = notebook.cells[0].source.replace("Sample homework", "Week 2")


def change_problem(notebook):
    notebook.cells[3].source = "## Problem 1: ridge\n\nFit with a penalty, and report its norm."
    notebook.cells[5].source = (
        notebook.cells[5].source.replace("cases", "inputs").replace("inputs=", "cases=")
    )


@pytest.mark.parametrize(
    "edit",
    [change_title, change_problem, rename_stream, lambda n: n.update(read_solution(SOLUTIONS[0]))],
)
def test_another_homework_is_refused_under_the_same_name(classroom, capsys, edit):
    classroom.add_submission("a", why=BLANK)
    before = classroom.grade("--override", "a", "score", "9", "Appeal.")
    edit(solution := make_sample_solution())
    classroom.write_solution(solution)
    assert classroom.run_grade() == 1
    assert main(["regrade", str(classroom.out), "--solution", str(classroom.solution)]) == 1
    assert capsys.readouterr().err.count("another homework") == 2
    assert classroom.regrade() == before
    assert "solution.ipynb has changed" in classroom.summary


def test_the_instructor_can_state_that_it_is_the_same_homework(classroom):
    classroom.add_submission("a", why=BLANK)
    classroom.grade()
    change_title(solution := make_sample_solution())
    classroom.write_solution(solution)
    assert classroom.grade_column("score", "--same-homework") == {"a": "7"}


def test_another_homeworks_download_replaces_nothing(classroom, capsys):
    for student in "ab":
        classroom.add_submission(student, why=BLANK)
    before = classroom.grade()
    change_title(other := make_sample_solution())
    files = {f"{student}.ipynb": json.dumps(other) for student in "ab"}
    assert classroom.run_grade(submissions=write_download(classroom.directory / "2.zip", 1, files))
    assert "no notebook in" in capsys.readouterr().err
    assert classroom.regrade() == before


def test_a_corrected_key_is_accepted_under_any_name_and_its_changes_are_listed(classroom):
    classroom.add_submission("a", variance=DOUBLED, why="Not marked yet.")
    classroom.grade()
    double_the_key(classroom)
    classroom.revise_cell("why", lambda text: text + " Half a point for a sketch.")
    classroom.solution = classroom.solution.rename(classroom.directory / "fixed.ipynb")
    assert classroom.grade_column("score") == {"a": ""}
    assert "a: auto_score 5 -> 7" in classroom.summary


def test_regrade_needs_nothing_but_the_directory(classroom, tmp_path_factory):
    (roster := classroom.directory / "roster.csv").write_text("id,name\na,One\nb,Two\n")
    (data := classroom.directory / "scale.txt").write_text("1")
    classroom.revise_cell(
        "variance-test",
        lambda text: text.replace("gain = ", "gain = float(open('scale.txt').read()) * "),
    )
    classroom.add_submission("a", why=BLANK)
    before = classroom.grade("--roster", roster, "--data", data, "--problems", "2")
    classroom.out = classroom.out.rename(tmp_path_factory.mktemp("moved") / "marks")
    shutil.rmtree(classroom.directory)
    assert classroom.regrade() == before
    grades = classroom.regrade("--override", "b", "score", "1", "On paper.")
    assert get_column(grades, "score") == {"a": "4", "b": "1"}
    assert main(["regrade", str(classroom.directory)]) == 1


@pytest.mark.parametrize("item", ["variance-test", "Problem 2", "score"])
@pytest.mark.parametrize("how", ["option", "repeated option", "grades.csv"])
def test_an_override_is_held_once_its_work_changes(classroom, item, how):
    classroom.add_submission("a", variance=WRONG, why=BLANK)
    ruling = ["--override", "a", item, "2", "Sound method."]
    classroom.grade(*ruling * (how != "grades.csv"))
    if how == "grades.csv":
        classroom.edit_table("grades.csv", "a", **{item.replace("variance-test", "score"): "2"})
    classroom.add_submission("a", why=BLANK)
    for row in classroom.grade(*ruling * (how == "repeated option"))["a"], classroom.regrade()["a"]:
        assert (row["score"], row["status"]) == ("", "held")
    assert "Give it again" in classroom.summary
    if how != "grades.csv":
        assert classroom.regrade(*ruling)["a"]["status"] == "graded"
    (classroom.out / "rulings.csv").unlink()
    assert classroom.regrade()["a"]["score"] == "7"


def test_an_override_survives_a_change_to_another_problem(classroom):
    classroom.add_submission("a", fit="min_norm = min", variance=WRONG, why=BLANK)
    classroom.grade("--override", "a", "Problem 2", "2", "Sound method.")
    classroom.add_submission("a", variance=WRONG, why=BLANK)
    assert classroom.grade_column("score") == {"a": "5"}


def test_an_accepted_id_and_an_ignored_file_lapse_with_their_work(classroom):
    classroom.add_submission("a", typed="typo", why=BLANK)
    classroom.add_submission("b", variance=WRONG, why=BLANK)
    assert list(classroom.grade("--accept-id", "a", "--ignore", "b.ipynb")) == ["a"]
    classroom.add_submission("a", typed="b", why=BLANK)
    classroom.add_submission("b", why=BLANK)
    assert classroom.grade_column("status") == {"a": "someone else's ID", "b": "graded"}
    assert classroom.summary.count("was for work that has changed") == 2


@pytest.mark.parametrize("location", ["attachment", "inline", "elsewhere", "file"])
def test_a_written_answer_is_marked_again_when_its_picture_changes(classroom, location):
    def submit(ending):
        picture = base64.b64encode(bytes(30_000) + ending).decode()
        text = (
            f"![](data:image/png;base64,{picture})" if location == "inline" else "![](attachment:a)"
        )

        def attach(cells):
            cell = cells[find_cell_index(cells, "why")]
            if location == "elsewhere":
                cells.insert(4, {"cell_type": "markdown", "source": text, "metadata": {}})
                cell.source, cell = BLANK, cells[4]
            cell["attachments"] = (
                {"a": {"image/png": picture}} if location in ("attachment", "elsewhere") else {}
            )

        classroom.add_submission("a", why=text, then=attach)
        if location == "file":
            (classroom.submissions_directory / "a.png").write_text(picture)
        return classroom.grade_column("score")["a"]

    submit(b"one")
    classroom.edit_table("written.csv", "a", mark="2")
    assert [submit(ending) for ending in (b"one", b"two", b"one")] == ["9", "", "9"]


def test_another_markers_sheet_is_merged_from_the_command_line(classroom):
    classroom.add_submission("a", why="Because.")
    classroom.grade()
    copy = shutil.copy(classroom.out / "written.csv", classroom.out / "copy.csv")
    classroom.edit_table("copy.csv", "a", mark="2")
    assert classroom.regrade("--merge", copy)["a"]["score"] == "9"


class Term:
    """A model of a course site and an instructor. Each ``do_`` method is one event."""

    STUDENTS = ("11", "12", "13")
    VERSIONS = ({"variance": WRONG, "why": "First."}, {"why": "Second."}, {"variance": DOUBLED})

    def __init__(self, directory, site, seed):
        self.classroom = Classroom(directory, options=["--recorded"])
        self.site, self.random, self.day = site, random.Random(seed), 0
        self.notebooks = {
            (student, version): make_notebook(self.classroom, student, **changes)
            for student in self.STUDENTS
            for version, changes in enumerate(self.VERSIONS)
        }
        self.on_site = {
            student: (0, int(student)) for student in self.STUDENTS
        }  # Version, file ID.
        self.downloaded, self.downloads, self.is_doubled = {}, [], False
        self.overrides, self.written_marks = {}, {}  # Each with the version that it judged.
        self.do_download(self.STUDENTS)

    def write_download(self, submissions):
        self.day += 1
        files = {
            FILE_NAMES[self.site].format(number=student, file_id=file_id): self.notebooks[
                student, version
            ]
            for student, (version, file_id) in submissions.items()
        }
        return write_download(self.classroom.directory / f"{self.day}.zip", self.day, files)

    def do_download(self, students=None):
        students = students or self.random.sample(self.STUDENTS, self.random.randint(1, 3))
        submissions = {student: self.on_site[student] for student in students}
        self.downloaded |= submissions
        self.downloads.append(self.write_download(submissions))
        self.classroom.grade(submissions=self.downloads[-1])

    def do_resubmit(self):
        file_id = 1 + max(file_id for _, file_id in self.on_site.values())
        student = self.random.choice(self.STUDENTS)
        self.on_site[student] = self.random.randrange(3), file_id
        if self.random.random() < 0.7:
            self.do_download([student])

    def do_repeat_download(self):
        self.classroom.grade(submissions=self.random.choice(self.downloads))

    def do_override(self):
        student, mark = self.random.choice(self.STUDENTS), self.random.randrange(5)
        self.overrides[student] = self.downloaded[student][0], mark
        self.classroom.regrade("--override", student, "variance-test", mark, "Appeal.")

    def do_mark_written(self):
        student, mark = self.random.choice(self.STUDENTS), str(self.random.randrange(4))
        version = self.downloaded[student][0]
        if answer := self.VERSIONS[version].get("why"):
            self.written_marks[student, version] = mark
            self.classroom.edit_table("written.csv", student, where={"answer": answer}, mark=mark)
            self.classroom.regrade()

    def do_correct_key(self):
        self.classroom.solution = self.classroom.directory / f"key-{self.random.random()}.ipynb"
        self.classroom.write_solution(make_sample_solution())
        self.is_doubled = not self.is_doubled
        if self.is_doubled:
            double_the_key(self.classroom)
        self.classroom.regrade("--solution", self.classroom.solution)

    def grade_final_state(self):
        """Return the scores from a new directory, and the students whose override has lapsed."""
        classroom, rulings, lapsed = self.classroom, [], set()
        classroom.out = classroom.directory / "fresh"
        for student, (version, mark) in self.overrides.items():
            if version == self.downloaded[student][0]:
                rulings += ["--override", student, "variance-test", mark, "Appeal."]
            else:
                lapsed.add(student)
        classroom.grade(*rulings, submissions=self.write_download(self.downloaded))
        for student, (version, _) in self.downloaded.items():
            classroom.edit_table(
                "written.csv", student, mark=self.written_marks.get((student, version), "")
            )
        return classroom.regrade(), lapsed


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_term_ends_with_the_marks_of_one_run_on_its_final_state(tmp_path, seed):
    term = Term(tmp_path, list(FILE_NAMES)[seed % 3], seed)
    events = [name for name in vars(Term) if name.startswith("do_")]
    for name in term.random.sample(events * 2 + ["do_resubmit"] * 3, 15):
        getattr(term, name)()
    actual = term.classroom.read_grades()
    expected, lapsed = term.grade_final_state()
    for student, row in expected.items():
        if student in lapsed:
            row |= {"score": "", "auto_score": "", "Problem 2": "", "status": "held"}
        for column in ("score", "auto_score", "Problem 1", "Problem 2", "status", "files"):
            assert actual[student][column] == row[column], (student, column)
