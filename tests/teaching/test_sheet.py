import csv
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from filelock import FileLock

from ridgeless.teaching.migrations import migrate_written_marks
from ridgeless.teaching.scoring import sheet as sheets
from ridgeless.teaching.scoring.sheet import EditConflict, Marked, Sheet
from ridgeless.teaching.scoring.sheet_rows import NO_ANSWER, Entry
from ridgeless.teaching.scoring.work import Question, Work, make_row_key


class OutputDirectory:
    """An output directory with one question, and a spreadsheet to edit its sheet with."""

    def __init__(self, out):
        self.out, self.path = out, out / "written.csv"
        self.questions, self.work = [Question("why", "Problem 2", 2, [], [])], {}
        self.page = Sheet(out)

    def add_submission(self, student, text="Because.", **fields):
        key, cells = make_row_key(student, "why", text), [0] if text else []
        self.work[student] = replace(Work(key, "why", student, "", text, "", cells), **fields)

    def set_points(self, points):
        self.questions = [replace(self.questions[0], points=points)]

    def merge_marks(self, sheet=None, copies=()):
        work = [w for _, w in sorted(self.work.items())]
        self.marked, notices = (sheet or Sheet(self.out)).merge(self.questions, work, copies)
        self.notices = "\n".join(notices)
        return {w.student: self.marked[w.key].mark for w in work}

    def read_rows(self):
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def write_rows(self, rows, delimiter=","):
        with self.path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)

    def enter_values(self, column="mark", rows=None, **values):
        rows = rows or self.read_rows()
        self.write_rows([row | {column: values.get(row["student"], row[column])} for row in rows])

    def save_on_page(self, student, mark, comment="", seen=None):
        work, key = list(self.work.values()), self.work[student].key
        seen = seen or self.page.read(self.questions, work)[0][key]
        new = Entry(mark, f"{self.questions[0].points:g}" if mark else "", comment)
        self.page.save(self.questions, work, key, seen, new)

    def list_backups(self):
        return sorted((self.out / "backups").iterdir())


@pytest.fixture
def directory(tmp_path):
    directory = OutputDirectory(tmp_path / "marks")
    directory.add_submission("a", 'First, "quoted";\nand a second line.')
    directory.add_submission("b", "- a list")
    directory.merge_marks()
    return directory


def test_unmarked_is_not_zero(directory):
    directory.enter_values(a="0")
    assert directory.merge_marks() == {"a": 0, "b": None}
    assert not directory.notices


def test_only_a_blank_answer_counts_zero_unmarked(directory):
    directory.add_submission("c", "")
    directory.add_submission("d", "", files={"scan.pdf": "files/1.pdf"})
    assert directory.merge_marks() == {"a": None, "b": None, "c": 0, "d": None}
    assert [row["answer"] == NO_ANSWER for row in directory.read_rows()[2:]] == [True, False]
    directory.enter_values(c="1")
    assert directory.merge_marks()["c"] == 1


def test_fractions(directory):
    directory.set_points(1.5)
    directory.merge_marks()
    assert directory.read_rows()[0]["out_of"] == "1.5"
    directory.enter_values(a="1.25")
    assert directory.merge_marks()["a"] == 1.25


def test_a_sheet_and_backups_from_version_0_2_open_whole(tmp_path):
    header = "\ufeffproblem,question,student,name,answer,out_of,mark,comment,key\r\n"
    first = "Problem 2,why,a,,Because.,2,1.5,'- vague,ke81b5452fb046318\r\n"
    second = "Problem 2,why,b,,Because.,2,2,,ke83109b37b767bd7\r\n"
    (tmp_path / "backups").mkdir()
    (tmp_path / "backups" / "written-0001.csv").write_bytes((header + first + second).encode())
    (tmp_path / "written.csv").write_bytes((header + first).encode())
    (tmp_path / "backups" / "written-0002.csv").write_bytes(header[:9].encode())
    migrate_written_marks(tmp_path)
    directory = OutputDirectory(tmp_path)
    directory.add_submission("a")
    directory.add_submission("b")
    assert directory.merge_marks() == {"a": 1.5, "b": 2}
    assert directory.marked[directory.work["a"].key] == Marked(1.5, "- vague")


def test_marks_survive_a_spreadsheet_and_a_late_submission(directory):
    mangled = {"student": "1E+05", "answer": "#NAME?", "out_of": "02-Jan", "comment": "é"}
    rows = [
        {"marker": "TA", **row, **mangled, "mark": mark}
        for row, mark in zip(directory.read_rows(), ["1,5", " 2.00"], strict=True)
    ]
    directory.write_rows(rows[::-1], delimiter=";")
    assert directory.merge_marks() == {"a": 1.5, "b": 2}
    assert {marked.comment for marked in directory.marked.values()} == {"é"}

    directory.add_submission("a2")
    assert directory.merge_marks() == {"a": 1.5, "a2": None, "b": 2}
    assert [row["marker"] for row in directory.read_rows()] == ["TA", "", "TA"]


def test_marks_survive_adding_a_roster(directory):
    directory.enter_values(a="1", b="2")
    directory.work["a"] = replace(directory.work["a"], student="001")
    assert directory.merge_marks() == {"001": 1, "b": 2}


def test_only_key_and_mark_are_needed(directory):
    directory.write_rows(
        [{"Mark": "1", "Key": row["key"].upper()} for row in directory.read_rows()]
    )
    assert directory.merge_marks() == {"a": 1, "b": 1}


def test_a_deleted_sheet_comes_back_with_its_marks(directory):
    directory.enter_values(a="1", b="2")
    directory.merge_marks()
    directory.path.unlink()
    assert directory.merge_marks() == {"a": 1, "b": 2}


def test_marks_saved_during_a_run_are_kept(directory):
    sheet = Sheet(directory.out)
    directory.enter_values(a="1")
    directory.add_submission("c")
    assert directory.merge_marks(sheet)["a"] == 1


def test_a_new_answer_needs_a_new_mark_and_the_old_is_kept(directory):
    directory.enter_values(a="2")
    directory.add_submission("a", "On second thoughts.")
    assert directory.merge_marks()["a"] is None
    assert [row["mark"] for row in directory.read_rows() if row["student"] == "a"] == ["", "2"]
    assert "row 4 is kept but not counted" in directory.notices


@pytest.mark.parametrize("mark", ["3", "-1", "nan", "01-May", "good"])
def test_a_doubtful_mark_is_reported_and_left(directory, mark):
    directory.enter_values(a=mark, b="1")
    assert directory.merge_marks() == {"a": None, "b": 1}
    assert f"{mark!r} is not one mark" in directory.notices
    assert directory.read_rows()[0]["mark"].lstrip("'") == mark


def test_copies_of_a_row_must_agree(directory):
    a, b = directory.read_rows()
    directory.write_rows(
        [a | {"mark": "1"}, a | {"mark": "2"}, b | {"mark": "1"}, b | {"mark": "1,0"}, b]
    )
    assert directory.merge_marks() == {"a": None, "b": 1}
    assert "conflict: copies of the sheet give 1 and 2" in directory.notices


def test_an_unreadable_sheet_is_refused_at_once(directory):
    content = "key,mark,comment\nk1,2,très bien\n".encode("cp1252")
    directory.path.write_bytes(content)
    with pytest.raises(ValueError, match="CSV UTF-8"):
        Sheet(directory.out)
    assert directory.path.read_bytes() == content


def test_a_sheet_saved_in_another_format_is_noticed(directory):
    directory.path.with_suffix(".xlsx").touch()
    directory.merge_marks()
    assert "written.xlsx" in directory.notices


@pytest.mark.parametrize("deleted", [False, True])
def test_a_mark_is_held_when_the_points_change(directory, deleted):
    directory.enter_values(a="2")
    directory.merge_marks()
    if deleted:
        directory.path.unlink()
    directory.set_points(4)
    assert directory.merge_marks() == directory.merge_marks() == {"a": None, "b": None}
    assert "set out_of to 4" in directory.notices
    assert [(row["mark"], row["out_of"]) for row in directory.read_rows()] == [
        ("2", "2"),
        ("", "4"),
    ]
    directory.enter_values("out_of", a="4")
    assert directory.merge_marks()["a"] == 2


def test_a_full_disk_leaves_no_broken_backup(directory, monkeypatch):
    def write_partially(path, content):
        path.write_text(content[:20].decode())
        raise OSError("No space left on device")

    directory.enter_values(a="1")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_partially)
        with pytest.raises(OSError, match="No space"):
            directory.merge_marks()
    assert not directory.list_backups()
    assert directory.merge_marks()["a"] == 1


def test_a_row_with_no_answer_shows_one_that_is_found_later(directory):
    for student in "cd":
        directory.add_submission(student, "")
    directory.merge_marks()
    directory.enter_values(d="0")
    for student in "cd":
        directory.work[student] = replace(directory.work[student], text="Found.", elsewhere=[3])
    assert directory.merge_marks() == {"a": None, "b": None, "c": None, "d": 0}
    assert [row["answer"] for row in directory.read_rows()[2:]] == ["Found.", NO_ANSWER]


def test_the_page_cannot_overwrite_the_spreadsheet(directory):
    directory.enter_values(a="1")
    with pytest.raises(EditConflict):
        directory.save_on_page("a", "2", seen=Entry())
    directory.save_on_page("b", "2", seen=Entry())
    assert directory.merge_marks() == {"a": 1, "b": 2}


def test_an_old_spreadsheet_cannot_undo_the_page(directory):
    opened_first = directory.read_rows()
    directory.save_on_page("a", "1", "Vague.")
    opened_later = directory.read_rows()
    directory.save_on_page("a", "1.5", "Fair.")
    for rows in (opened_first, opened_later, opened_first):
        directory.enter_values(rows=rows, b="2")
        assert directory.merge_marks() == {"a": 1.5, "b": 2}
        assert "a, why: the mark (1.5," in directory.notices
        assert [directory.read_rows()[0][name] for name in ("mark", "comment")] == ["1.5", "Fair."]
    directory.merge_marks()
    assert not directory.notices


def test_a_mark_is_corrected_or_cleared_in_the_current_sheet(directory):
    directory.save_on_page("a", "1", "Vague.")
    for text, expected in [("2", 2), ("1", 1), ("", None), ("2", 2)]:
        directory.enter_values(a=text)
        assert directory.merge_marks()["a"] == expected
        assert not directory.notices


@pytest.mark.parametrize("is_merged", [False, True], ids=["saved over", "merged"])
def test_a_second_markers_copy_erases_nothing(directory, is_merged):
    def submit_copy():
        current = directory.path.read_bytes()
        directory.write_rows(copy)
        if not is_merged:
            return directory.merge_marks()
        path = directory.path.rename(directory.out / "copy.csv")
        directory.path.write_bytes(current)
        return directory.merge_marks(copies=[path])

    directory.add_submission("c")
    directory.merge_marks()
    a, b, c = directory.read_rows()
    copy = [a, b | {"mark": "2"}, c | {"mark": "2", "comment": "Good."}]
    directory.write_rows([a | {"mark": "1"}, b, c | {"mark": "0", "comment": "Vague."}])
    directory.merge_marks()

    assert submit_copy() == {"a": 1, "b": 2, "c": None}
    assert "c, why: conflict: copies of the sheet give 0 and 2" in directory.notices
    assert directory.read_rows()[2]["comment"] == "Vague.\nGood."
    directory.enter_values(c="1.5")
    assert directory.merge_marks() == submit_copy() == {"a": 1, "b": 2, "c": 1.5}


def test_marks_from_a_copy_of_the_whole_directory_are_merged(directory, tmp_path):
    other = OutputDirectory(shutil.copytree(directory.out, tmp_path / "other"))
    other.work = directory.work
    directory.save_on_page("a", "1")
    for student in "ab":
        other.save_on_page(student, "2")
    assert directory.merge_marks(copies=[other.path]) == {"a": None, "b": 2}
    other.path.write_text("key,mark\nk1,2\n")
    with pytest.raises(ValueError, match="no row of"):
        directory.merge_marks(copies=[other.path])


def test_marks_count_while_a_spreadsheet_locks_the_file(directory, monkeypatch):
    directory.enter_values(a="1")
    monkeypatch.setattr(sheets, "write_table", Mock(side_effect=PermissionError))
    assert directory.merge_marks()["a"] == 1
    assert "Close it" in directory.notices


def test_a_restored_mark_keeps_what_it_was_out_of(directory):
    opened = directory.read_rows()
    directory.save_on_page("a", "2")
    directory.set_points(4)
    directory.save_on_page("b", "3")
    directory.write_rows(opened)
    assert directory.merge_marks() == {"a": None, "b": 3}
    directory.save_on_page("a", "2")
    assert directory.merge_marks() == {"a": 2, "b": 3}


def test_the_pages_marks_survive_a_deleted_sheet_with_one_backup(directory):
    for mark in ["0", "1", "2", "0.5"]:
        directory.save_on_page("a", mark)
    assert len(directory.list_backups()) == 1
    directory.path.unlink()
    assert directory.merge_marks()["a"] == 0.5


def test_merging_waits_for_the_lock(directory, monkeypatch):
    monkeypatch.setattr(sheets, "LOCK_SECONDS", 0.05)
    with FileLock(directory.out / ".ridgeless" / "written.lock"), pytest.raises(TimeoutError):
        directory.merge_marks()
