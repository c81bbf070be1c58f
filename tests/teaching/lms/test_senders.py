"""Whose each file is."""

import pytest

from ridgeless.teaching.lms.senders import group_submissions

IDS = ("007", "008", "009")
# Each layout gives the path of a student's notebook.
LAYOUTS = [
    "{}.ipynb",
    "STAT/{}.ipynb",
    "{}/hw.ipynb",
    "STAT/{}/Homework 1 (final).ipynb",
    "submitted/{}/ridge/ridge.ipynb",
    "someone_{0}_5{0}_hw.ipynb",
    "STAT/someone_LATE_{0}_5{0}_hw.ipynb",
]
LOOSE = ["extra.ipynb", "hw.ipynb", "STAT/extra.ipynb", "late/extra.ipynb", "x/hw.ipynb", "a.pdf"]


@pytest.fixture
def match(files):
    """Each path's student and sender."""

    def run(paths, roster=None, **options):
        found = group_submissions(files(*paths), roster, **options)
        return {str(file.path): (d.student.id, d.sender) for d in found for file in d.files}

    return run


@pytest.fixture(params=["with a roster", "without"])
def listed(request, roster):
    return roster("plain") if request.param == "with a roster" else None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_file_is_matched_for_itself(match, listed, layout):
    right = {layout.format(student): (student, student) for student in IDS}
    assert match(right, listed) == right
    for loose in LOOSE:
        assert right.items() <= match([*right, loose], listed).items()
    for path in right:
        assert match([path], listed) == {path: right[path]}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loose", ["009.ipynb", "late/009.ipynb", "late/009/hw.ipynb"])
def test_the_loose_file_is_matched_too(match, listed, layout, loose):
    paths = [layout.format("007"), layout.format("008"), loose]
    assert match(paths, listed) == {path: (s, s) for path, s in zip(paths, IDS, strict=True)}


@pytest.mark.parametrize("root", ["", "submitted/", "STAT/submitted/"])
@pytest.mark.parametrize("students", [IDS[:1], IDS[:2]])
@pytest.mark.parametrize("assignments", [["ridge"], ["ridge", "lasso", "trees"]])
def test_the_tree_that_nbgrader_collects(match, listed, root, students, assignments):
    right = {
        f"{root}{student}/{assignment}/{name}": (student, student)
        for student in students
        for assignment in assignments
        for name in (f"{assignment}.ipynb", "part2.ipynb", "timestamp.txt")
    }
    assert match(right, listed) == right


@pytest.mark.parametrize(
    "paths",
    [
        ["007/ridge.ipynb", "008/ridge.ipynb", "009/mine.ipynb"],
        ["007/hw_1_2_final.ipynb", "008/hw_1_2_final.ipynb", "009/hw_1_2_final.ipynb"],
        ["007/hw.ipynb", "008/hw.ipynb", "009/hw_1_2_final.ipynb"],
        ["007/hw.ipynb", "008/work/hw.ipynb", "009/homework.ipynb"],
        ["A/007.ipynb", "A/008.ipynb", "B/009.ipynb"],
        ["A/007/ridge.ipynb", "A/008/ridge.ipynb", "B/009/ridge.ipynb"],
    ],
)
def test_uneven_layouts(match, listed, paths):
    assert match(paths, listed) == {path: (s, s) for path, s in zip(paths, IDS, strict=True)}


def test_one_folder_whose_notebook_has_the_name_of_the_handout(match, roster):
    right = {"007/02-label-noise.ipynb": ("007", "007"), "007/notes.pdf": ("007", "007")}
    assert match(right, roster("plain")) == right
    assert match(right, handout="02-label-noise") == right


def test_a_folder_outweighs_the_name_of_a_copied_file(match, listed):
    found = match(["007/hw.ipynb", "008/007.ipynb", "009/hw.ipynb"], listed)
    assert found["008/007.ipynb"] == ("008", "008")


def test_a_second_notebook_changes_no_one(match, listed):
    found = match(["007/hw.ipynb", "007/scratch.ipynb", "008/hw.ipynb"], listed)
    assert [student for student, _ in found.values()] == ["007", "007", "008"]


def test_another_folder_changes_no_one(match):
    found = match(["A/007.ipynb", "B/008.ipynb", "009/hw.ipynb"])
    assert tuple(student for student, _ in found.values()) == IDS


def test_names_that_only_look_like_canvas(match):
    stems = ["a_1_2_hw", "b_1_2_hw", "c_2025_10_hw"]
    found = match([f"{stem}.ipynb" for stem in stems] + ["one_11_5001_hw_2025_10_a.ipynb"])
    assert [student for student, _ in found.values()] == [*stems, "11"]


def test_a_copy_is_from_the_same_student(match, listed):
    found = match(["007 (1).ipynb", "007.ipynb", "7.ipynb"], listed)
    assert list(found.values()) == [("007", "007"), ("007", "007"), ("7", "7")]


def test_a_plain_name_may_be_a_full_name(match, roster):
    found = match(["élève un.ipynb", "Student 02/ridge.ipynb"], roster("plain"))
    assert list(found.values()) == [("007", "élève un"), ("008", "student 02")]


def test_canvas(files, roster):
    download = files(
        "onestudent_LATE_11_5001_hw_2_3_final-1.ipynb",
        "onestudent_LATE_11_5002_notes.pdf",
        "twostudent_12_text.html",
        "threestudent_13_5003_hw.ipynb",
        "gone_14_5004_hw.ipynb",
        "studenttest_99_5005_hw.ipynb",
    )
    found = group_submissions(download, roster("canvas"))
    assert [(d.student.id, d.sender, len(d.files), d.is_late) for d in found] == [
        ("001", "11", 2, True),
        ("002", "", 1, False),
        ("003", "13", 1, False),
        ("14", "14", 1, False),
    ]
    assert found[-1].student.row == 0
    assert [d.student.id for d in group_submissions(download, None)] == ["11", "12", "13", "14"]
    assert group_submissions(download[-1:], roster("canvas")) == []


def test_moodle(match, roster):
    right = {
        "Élève Un_901_assignsubmission_file_/hw.ipynb": ("one@example.org", "901"),
        "all/Élève Un_902_assignsubmission_file/hw (1).ipynb": ("two@example.org", "902"),
        "Student 03_903_assignsubmission_file_hw.ipynb": ("three@example.org", "903"),
    }
    assert match(right, roster("moodle")) == right
    for path, (student, sender) in right.items():
        assert match([path], roster("moodle")) == {path: (student, sender)}
        assert match([path]) == {path: (sender, sender)}


def test_a_moodle_number_is_not_a_student_id(match, roster):
    path = "Student 02_1_assignsubmission_file/hw.ipynb"
    assert match([path], roster("id,name\n1,Student 01\n2,Student 02")) == {path: ("2", "1")}


@pytest.mark.parametrize(
    ("language", "days"), [("moodle", 2.125), ("german", 2.125), ("spanish", None)]
)
def test_lateness_in_any_language(files, roster, language, days):
    download = files(*(f"Élève Un_{n}_assignsubmission_file/hw.ipynb" for n in (901, 902)))
    found = group_submissions(download, roster(language))
    assert [(d.is_late, d.days_late) for d in found] == [(True, days), (False, None)]


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted for grading - 1 hour 30 mins late - Graded", 1 / 16),
        ("Submitted for grading - 1 min 12 secs late -  - ", 1 / 1200),
        ("Draft (not submitted) - 1 year 1 day late", 366),
        ("Submitted - 1 day late - Extension granted until: 3 June 2025, 12:00 AM", 1),
        ("Submitted - Extension granted until: 3 June 2025, 12:00 AM", None),
        ("No submission - Assignment is overdue by: 2 days 3 hours", None),
        ("Submitted - 2 days early", None),
    ],
)
def test_moodle_statuses(files, roster, status, days):
    listed = roster("moodle", {"Submitted - 2 days 3 hours late": f'"{status}"'})
    (found,) = group_submissions(files("Élève Un_901_assignsubmission_file/hw.ipynb"), listed)
    assert (found.is_late, found.days_late) == (days is not None, days)


@pytest.mark.parametrize(
    ("language", "prefix"), [("moodle", "Participant"), ("german", "Teilnehmerin")]
)
def test_blind_marking_is_matched_by_number(match, roster, language, prefix):
    path = f"{prefix}_901_assignsubmission_file/hw.ipynb"
    assert match([path], roster(language)) == {path: ("one@example.org", "901")}
