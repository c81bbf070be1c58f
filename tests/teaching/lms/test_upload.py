"""The marks that go back to Canvas or Moodle."""

import pytest

from ridgeless.teaching.lms.upload import NoUpload, plan_upload

MAXIMUM = {"canvas": "20.00", "moodle": "100,00"}


@pytest.fixture
def upload(tmp_path):
    """The lines of the upload in which the ``students``, by position, have 8 out of 10."""

    def write(listed, assignment="HW 1", students=(0,)):
        scores = {listed.students[position]: 8 for position in students}
        plan_upload(listed, assignment).write(tmp_path / "upload.csv", scores, 10)
        return (tmp_path / "upload.csv").read_text(encoding="utf-8").splitlines()

    return write


def test_canvas_leaves_out_the_unmarked_and_the_excused(roster, upload):
    assert upload(roster("canvas"), "hw 1", students=(0, 2)) == [
        "Student,ID,SIS User ID,SIS Login ID,Section,HW 1 (8)",
        "Points Possible,,,,,20",
        '"One, Student",11,001,one,A,16',
    ]


def test_canvas_with_names_in_two_columns(roster, upload):
    text = "LastName;FirstName;ID;Section;HW (8)\nPoints Possible;;;;10,00\nOne;Student;11;A;\n"
    assert upload(roster(text + "Student;Test;99;A;5"), None) == [
        "LastName,FirstName,ID,Section,HW (8)",
        "Points Possible,,,,10",
        "One,Student,11,A,8",
    ]


def test_canvas_needs_one_column(roster):
    with pytest.raises(NoUpload, match="--assignment"):
        plan_upload(roster("canvas"), None)
    with pytest.raises(ValueError, match=r"HW 1 \(8\)"):
        plan_upload(roster("canvas"), "HW 2")
    with pytest.raises(NoUpload, match="create and publish"):
        plan_upload(roster("Student,ID,Section\nA,1,A"), None)


@pytest.mark.parametrize(
    ("language", "header", "participant"),
    [
        (
            "moodle",
            "Identifier,Full name,Maximum Grade,Last modified (grade),Grade",
            "Participant ",
        ),
        (
            "german",
            "ID,Vollständiger Name,Bestwertung,Zuletzt geändert (Bewertung),Bewertung",
            "Teilnehmer/in",
        ),
        (
            "spanish",
            "Identificador,Nombre completo,Calificación máxima,"
            "Última modificación (calificación),Calificación",
            "Participante",
        ),
    ],
)
def test_moodle_gets_its_own_headings_back(roster, upload, language, header, participant):
    assert upload(roster(language)) == [header, f'{participant}901,Élève Un,"100,00",-,80.00']


def test_a_translated_worksheet_with_a_marking_workflow(roster, upload):
    edits = {"máxima,": "máxima,Flujo,", '"100,00",': '"100,00",Sin calificar,'}
    assert upload(roster("spanish", edits)) == upload(roster("spanish"))


@pytest.mark.parametrize(
    ("language", "edits", "cause"),
    [
        ("moodle", {"Maximum Grade": "Scale"}, "scale"),
        ("german", {"Bestwertung": "Skala"}, "scale"),
        ("spanish", {"100,00": "1\n2\n3", "7,00": "2"}, "no grade in points"),
    ],
)
def test_a_moodle_scale_is_refused(roster, language, edits, cause):
    with pytest.raises(NoUpload, match=cause):
        plan_upload(roster(language, edits), None)


@pytest.mark.parametrize("site", MAXIMUM)
@pytest.mark.parametrize(
    ("maximum", "mark"),
    [
        *((text, "800") for text in ("1,000.00", "1.000,00", "1 000,00", "1\u202f000", "1000")),
        ("1'000.00", "800"),
        ("1,000,000", "800000"),
        ("12,5", "10"),
        ("9.3125", "7.45"),
        ("0.125", "0.1"),
    ],
)
def test_marks_are_scaled_to_the_maximum(roster, upload, site, maximum, mark):
    written = upload(roster(site, {MAXIMUM[site]: maximum}))[-1].rpartition(",")[2]
    assert written == (mark if site == "canvas" else f"{float(mark):.2f}")


@pytest.mark.parametrize("site", MAXIMUM)
@pytest.mark.parametrize(
    ("maximum", "cause"),
    [
        ("", "no maximum"),
        ("1,000", "could be 1 or 1000"),
        ("1.000", "could be 1 or 1000"),
        *((text, "not a number above 0") for text in ("0.00", "-5", "ten", "1,000,00")),
    ],
)
def test_a_doubtful_maximum_is_refused(roster, site, maximum, cause):
    with pytest.raises(NoUpload, match=cause):
        plan_upload(roster(site, {MAXIMUM[site]: maximum}), "HW 1")


def test_moodle_takes_the_maximum_from_every_row(roster, upload):
    assert upload(roster("moodle", {'late,,"100,00"': "late,,"}))[-1].endswith(",80.00")
    with pytest.raises(NoUpload, match="50 and 100"):
        plan_upload(roster("moodle", {'late,,"100,00"': "late,,50"}), None)


def test_scaling_is_described_only_if_it_changes_the_marks(roster):
    planned = plan_upload(roster("canvas", {"20.00": "0.30"}), "HW 1")
    assert planned.describe(1, 0.1 + 0.2) == "1 of 3 students have a score for 'HW 1 (8)'"
    assert planned.describe(1, 9.3125).endswith("scaled from 9.3125 to Canvas's 0.3 points")
