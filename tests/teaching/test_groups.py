"""Moodle's group assignments, and the downloads that are refused."""

import zipfile

import pytest

from classroom import get_column, write_download

HEADINGS = {
    "english": "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,"
    "Grade can be changed,Last modified (submission),Last modified (grade)",
    "german": "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,"
    "Bewertung kann geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)",
    "spanish": "Identificador,Nombre completo,Correo,Estado,Grupo,Calificación,Calificación máxima,"
    "Se puede cambiar,Última modificación (entrega),Última modificación (calificación)",
}
GROUPS = ["R&D_1", "R&D_1", "Team: 2", "Team: 2", "Default group"]
#: Each group's number is also that of a participant in another group.
PREFIXES = ["Ramp;D 1_3", "Team 2_1", "Default group"]


def grade_groups(classroom, headings):
    rows = [
        f"Participant {k},Student {k},s{k}@example.org,Submitted - Graded,{group},,10,Yes,-,-"
        for k, group in enumerate(GROUPS, 1)
    ]
    (roster := classroom.directory / "roster.csv").write_text("\n".join([headings, *rows]), "utf-8")
    notebooks = [
        classroom.add_submission("s2", why="Ours."),
        classroom.add_submission("s3", why="YOUR ANSWER HERE", variance="variance, factor = 0, 0"),
        classroom.add_submission("s5", why="YOUR ANSWER HERE", fit="min_norm = lambda X, y: y"),
    ]
    files = {
        f"{prefix}_assignsubmission_file/hw.ipynb": path.read_text()
        for prefix, path in zip(PREFIXES, notebooks, strict=True)
    }
    download = write_download(classroom.directory / "groups.zip", 1, files)
    return classroom.grade("--roster", roster, submissions=download)


@pytest.mark.parametrize("language", HEADINGS)
def test_each_member_gets_the_groups_mark(recorded_classroom, language):
    classroom = recorded_classroom
    grade_groups(classroom, HEADINGS[language])
    assert [row["student"] for row in classroom.read_table("written.csv")] == GROUPS[::2]
    classroom.edit_table("written.csv", GROUPS[0], mark="2")
    grades = classroom.regrade()
    assert list(get_column(grades, "score").values()) == ["9", "9", "3", "3", "4"]
    assert set(get_column(grades, "status").values()) == {"graded"}
    uploaded = [list(row.values())[-1] for row in classroom.read_table("upload.csv")]
    assert uploaded == ["9.00", "9.00", "3.00", "3.00", "4.00"]


def test_a_ruling_is_for_the_group_or_stays_with_one_member(recorded_classroom):
    classroom = recorded_classroom
    grade_groups(classroom, HEADINGS["english"])
    classroom.regrade("--override", "Team: 2", "score", "6", "For the group.")
    grades = classroom.regrade("--override", "s3", "score", "1", "For one member.")
    assert list(get_column(grades, "score").values())[2:4] == ["1", "6"]
    with zipfile.ZipFile(classroom.out / "feedback.zip") as archive:
        assert len(archive.namelist()) == 3
        page = archive.read("Team 2_1_assignsubmission_file_feedback.html").decode()
    assert "For the group." in page
    assert "one member" not in page
    classroom.regrade("--extension", "s4")
    assert "feedback.zip omits Team: 2" in classroom.summary


def test_without_the_group_column_no_one_gets_another_groups_mark(recorded_classroom):
    grades = grade_groups(recorded_classroom, HEADINGS["english"].replace("Group", "Other"))
    assert set(get_column(grades, "status").values()) == {"missing", "matches no one"}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("LATE_anon_aB3x9_5001_hw.ipynb", "anonymous grading"),
        ("one_student11_question_7_5001_hw.ipynb", "Canvas quiz"),
        ("teama_11_5001_hw.ipynb", "Canvas group assignment"),
        ("HW 1_s001_attempt_2026-03-01-12-00-00_hw.ipynb", "Blackboard"),
        ("1234-5678 - Student One - Mar 1, 2026 1200 PM/hw.ipynb", "Brightspace"),
        ("export/submission_metadata.yml", "Gradescope"),
        ("Student One_11_assignsubmission_onlinetext/onlinetext.html", "Text entries"),
    ],
)
def test_an_unsupported_download_is_refused_by_name(recorded_classroom, capsys, path, name):
    directory = recorded_classroom.directory
    (directory / "roster.csv").write_text('Student,ID,Section\n"One, Student",11,A\n')
    download = write_download(directory / "a.zip", 1, {path: "{}"})
    assert recorded_classroom.run_grade("--roster", directory / "roster.csv", submissions=download)
    assert name in capsys.readouterr().err
    assert not recorded_classroom.out.exists()
