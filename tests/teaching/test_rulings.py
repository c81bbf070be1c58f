"""What the instructor decides, and what students have handed in, lasts from run to run."""

import re

import pytest

WRONG = "variance, factor = 0, 0"
MOODLE = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n"


@pytest.fixture
def classroom(recorded_classroom):
    """Two students with no written answer: a has 7 out of 10, and b has 3."""
    recorded_classroom.add_submission("a", why="YOUR ANSWER HERE")
    recorded_classroom.add_submission("b", why="YOUR ANSWER HERE", variance=WRONG)
    recorded_classroom.grade()
    return recorded_classroom


@pytest.mark.parametrize(
    ("item", "score"),
    [("variance-test", "5.5"), ("why", "5.5"), ("problem 1", "2.5"), ("Score", "2.5")],
)
def test_any_mark_can_be_overridden_for_good(classroom, item, score):
    assert (
        classroom.grade_column("score", "--override", "B", item, "2.5", "Sound method.")["b"]
        == score
    )
    assert f"score 3 -> {score}" in classroom.summary
    assert classroom.grade_column("score") == {"a": "7", "b": score}
    assert "Changed since" not in classroom.summary
    assert "Sound method." in classroom.read_feedback("b")


def test_a_ruling_is_changed_or_withdrawn_in_its_file(classroom):
    classroom.grade("--override", "b", "score", "9", "Appeal.")
    classroom.edit_table("rulings.csv", "b", value="8,5")
    assert classroom.grade_column("score")["b"] == "8.5"
    (classroom.out / "rulings.csv").unlink()
    assert classroom.grade_column("score")["b"] == "3"
    assert "b: score 8.5 -> 3" in classroom.summary


def test_a_held_mark_is_released_by_an_override(classroom):
    classroom.add_submission("b", why="YOUR ANSWER HERE", run=False)
    assert classroom.grade_column("status")["b"] == "held"
    arguments = [
        "--override",
        "b",
        "fit-test",
        "3",
        "Read it.",
        "--override",
        "b",
        "Problem 2",
        "4",
        "Too.",
    ]
    row = classroom.grade(*arguments)["b"]
    assert (row["score"], row["status"]) == ("7", "graded")
    assert "held" not in row["notes"]


def test_a_mark_edited_in_the_grades_becomes_a_ruling(classroom):
    classroom.edit_table("grades.csv", "a", score="9")
    classroom.edit_table(
        "grades.csv", "b", **{"Problem 1": "1,5", "score": "1.5", "student": "#VALUE!"}
    )
    for _ in range(2):
        assert classroom.grade_column("score") == {"a": "9", "b": "1.5"}
    assert [row["item"] for row in classroom.read_table("rulings.csv")] == ["score", "Problem 1"]
    classroom.edit_table("written.csv", "b", mark="2")
    assert classroom.grade_column("score")["b"] == "3.5"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--override", "b", "score", "11", "x"], "from 0 to 10"),
        (["--override", "b", "score", "5", " "], "needs a reason"),
        (["--override", "b", "Problem 9", "1", "x"], "one of: fit-test"),
        (["--override", "z", "score", "1", "x"], "student 'z'"),
        (["--accept-id", "z"], "student 'z'"),
        (["--ignore", "z.ipynb"], "no such file"),
        (["--late-penalty", "lots"], "10%/day"),
        (["--extension", "a=soon"], "number of days"),
    ],
)
def test_a_faulty_ruling_is_refused_and_not_kept(classroom, capsys, arguments, cause):
    assert classroom.run_grade(*arguments) == 1
    assert cause in capsys.readouterr().err
    assert classroom.read_table("rulings.csv") == []


def test_accepted_ids_and_ignored_files_are_remembered(classroom):
    classroom.add_submission("b", typed="a", why="YOUR ANSWER HERE")
    classroom.add_submission("a (1)", typed="a")
    assert classroom.grade_column("status") == {"a": "several files", "b": "someone else's ID"}
    classroom.grade("--accept-id", "b", "--ignore", "a (1).ipynb")
    assert classroom.grade_column("score") == {"a": "7", "b": "7"}


def test_a_late_file_is_added_to_the_class(classroom):
    classroom.edit_table("written.csv", "a", mark="1")
    for path in classroom.submissions_directory.iterdir():
        path.unlink()
    classroom.add_submission("c", why="YOUR ANSWER HERE")
    assert classroom.grade_column("score") == {"a": "8", "b": "3", "c": "7"}
    classroom.submissions_directory = classroom.directory / "again"
    classroom.submissions_directory.mkdir()
    classroom.add_submission("b", why="YOUR ANSWER HERE")
    assert classroom.grade_column("score") == {"a": "8", "b": "7", "c": "7"}


def test_a_renamed_file_loses_its_old_name(classroom):
    (classroom.submissions_directory / "b.ipynb").rename(
        classroom.submissions_directory / "d.ipynb"
    )
    assert list(classroom.grade()) == ["a", "d"]


def test_late_penalties_and_extensions(recorded_classroom):
    statuses = ["Submitted", *["Submitted - 2 days 3 hours late"] * 3]
    rows = [f"Participant {k},S {k},s{k}@example.org,{s},,10,-\n" for k, s in enumerate(statuses)]
    (recorded_classroom.directory / "roster.csv").write_text(MOODLE + "".join(rows))
    recorded_classroom.options += ["--roster", recorded_classroom.directory / "roster.csv"]
    for k in range(4):
        path = recorded_classroom.add_submission(f"s{k}", why="YOUR ANSWER HERE")
        path.rename(path.with_name(f"S {k}_{k}_assignsubmission_file_hw.ipynb"))

    def grade_scores(*arguments):
        return list(recorded_classroom.grade_column("score", *arguments).values())

    assert grade_scores() == ["7"] * 4
    assert grade_scores(
        "--late-penalty", "10%/day", "--extension", "s2=2", "--extension", "s3"
    ) == ["7", "4", "6", "7"]
    assert grade_scores() == ["7", "4", "6", "7"]
    assert grade_scores("--late-penalty", "9") == ["7", "0", "0", "7"]
    assert [row["Grade"] for row in recorded_classroom.read_table("upload.csv")][:2] == [
        "7.00",
        "0.00",
    ]
    steps = recorded_classroom.summary.partition("To return the marks:")[2]
    assert re.search(
        r"(?s)first give upload.csv.*correction.*Allow updating.*Then.*feedback", steps
    )
