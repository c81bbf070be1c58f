"""Rosters, in the forms that Canvas, Moodle and spreadsheets give them."""

import openpyxl
import pytest

from ridgeless.teaching.lms.roster import Site, read_roster

PLAIN = "id,name\n007,Élève Un\n008,Student 02\n"


def write_workbook(path, rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        f"```\n{PLAIN}\n```\n",
        PLAIN.replace("\n", "\n-----,-----\n"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Statistics, spring term\n\n" + PLAIN.replace("\n", "\n,\n\n"),
        "Surname,First name, Student ID \nUn,Élève, 007\n02,Student,008,,\n",
        "id,name\n007.0,Élève\xa0Un\n008.0,Student  02",
        "Name,Section,ID,Student\n,,,Points Possible\nÉlève Un,A,007,\nStudent 02,A,008,",
        "Student,Name\n007,Élève Un\n008,Student 02",
    ],
)
def test_rosters_as_people_save_them(roster, text):
    students = roster(text).students
    assert [(s.id, s.name) for s in students] == [("007", "Élève Un"), ("008", "Student 02")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", PLAIN.encode("cp1252"), "CSV UTF-8"),
        ("a.csv", b"007,A\n008,B", "no header row"),
        ("a.csv", b"a,b,c,d,e,Mark (x),Mark (y)\n1,2,3,4,5,6,7", "no header row"),
        ("a.csv", b"id,name\n", "no students"),
        ("a.csv", b"id,name\n1,A\n1,B", "row 3: .* also in row 2"),
        ("a.csv", b"id,name\n,A", "row 2: there is no ID"),
        ("a.csv", b"id,name\n1.2E+11,A", "rounded"),
        ("a.csv", b'id,name\n1,"A\n2,B', "stray quote"),
        ("a.csv", b"id,name\n1,One, Student", "no heading"),
        ("a.xlsx", b"id,name\n1,A", "not an .xlsx workbook"),
        ("a.XLS", b"", r"\.xls files cannot be read"),
        ("a.ods", b"", r"\.ods files cannot be read"),
        ("a.numbers", b"", r"\.numbers files cannot be read"),
    ],
)
def test_a_bad_roster_is_refused_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_roster(tmp_path / name)


def test_a_workbook_reads_like_its_csv(tmp_path, roster):
    rows = [["Statistics"], [], ["ID", "Name"], [7, "A"], [], [123456789012.0, "B "], ["008", "C"]]
    path = write_workbook(tmp_path / "roster.XLSX", rows, {"A4": "000"})
    assert read_roster(path) == roster("Statistics\n\nID,Name\n007,A\n\n123456789012,B\n008,C")


def test_a_long_id_that_a_workbook_has_rounded(tmp_path):
    with pytest.raises(ValueError, match=r"row 2: .* rounded"):
        read_roster(write_workbook(tmp_path / "roster.xlsx", [["ID"], [12345678901234567]]))


@pytest.mark.parametrize("language", ["moodle", "german", "spanish"])
def test_a_worksheet_in_any_language(roster, language):
    listed = roster(language)
    assert listed.site is Site.MOODLE
    assert [(s.id, s.name, s.site_id) for s in listed.students[:2]] == [
        ("one@example.org", "Élève Un", "901"),
        ("two@example.org", "Élève Un", "902"),
    ]


def test_a_plain_roster_is_not_taken_for_a_worksheet(roster):
    listed = roster("id,name,a,b,passed,Mark (test),Mark (exam)\ns1,A,1,2,yes,3,4")
    assert (listed.site, listed.students[0].id) == (Site.NONE, "s1")


def test_the_test_student_is_left_out_unless_real(roster):
    assert [s.id for s in roster("canvas").students] == ["001", "002", "003"]
    assert roster("canvas", {"99,,": "99,004,"}).students[-1].id == "004"
    two_columns = "LastName,FirstName,ID,Section\nOne,Student,11,A\nStudent,Test,99,A"
    assert [s.id for s in roster(two_columns).students] == ["11"]
