"""Moodle's formats: the names in its download, its grading worksheet, and what it takes back."""

import re
from pathlib import PurePosixPath

from ridgeless.teaching.lms.common import NoUpload, Sender, Site
from ridgeless.teaching.tables import Table, normalise_label

FILE_NAME = re.compile(r"(?:^|/)(?P<name>[^/]*?)(_(?P<id>\d+))?_assignsubmission_")
PARTICIPANT = re.compile(r"(?P<word>\D*)(?P<id>\d+)")
LAST_GRADED = "Last modified (grade)"
# With its other columns, an upload would overwrite the feedback comments.
UPLOAD_COLUMNS = ("Identifier", "Full name", "Maximum Grade", LAST_GRADED)
# Moodle skips a row whose grade record is newer than the worksheet. Feedback creates such records.
UPLOAD_STEPS = [
    "In Moodle, first give upload.csv to 'Upload grading worksheet'. For a correction, or after "
    "any feedback, tick 'Allow updating records that have been modified more recently in Moodle "
    "than in the spreadsheet'.",
    "Then give feedback.zip to 'Upload multiple feedback files in a zip'.",
]
GERMAN = {
    "ID": "Identifier",
    "Vollständiger Name": "Full name",
    "ID-Nummer": "ID number",
    "Matrikelnummer": "ID number",
    "Anmeldename": "Username",
    "E-Mail-Adresse": "Email address",
    "Gruppe": "Group",
    "Bewertung": "Grade",
    "Bestwertung": "Maximum Grade",
    "Skala": "Scale",
    "Zuletzt geändert (Bewertung)": LAST_GRADED,
}
# The seconds in each unit of lateness, by how it starts in English and in German.
UNITS = {
    ("year", "jahr"): 365 * 86400,
    ("day", "tag"): 86400,
    ("hour", "stunde"): 3600,
    ("min",): 60,
    ("sec", "sek"): 1,
}


def parse_sender(path: PurePosixPath) -> Sender | None:
    """Return the participant or group. The default group has a name and no number."""
    found = FILE_NAME.search(str(path))
    return Sender(found["id"] or found["name"], Site.MOODLE, found["name"]) if found else None


def clean_name(name: str) -> str:
    """Reduce a group's name to the characters that it keeps in a file's name."""
    kept = re.sub(r"""&?amp;|[&<>"`|':\\/]""", "", name)
    return " ".join(kept.replace("_", " ").split())


def make_feedback_name(path: PurePosixPath) -> str | None:
    """Moodle splits the name at underscores, and finds the participant or group by the second."""
    if (sender := parse_sender(path)) and sender.id.isdecimal():
        return f"{sender.name.replace('_', ' ')}_{sender.id}_assignsubmission_file_feedback.html"
    return None


def is_worksheet(table: Table) -> bool:
    """Whether it is a worksheet with English headings."""
    return table.has_columns("Identifier", LAST_GRADED)


def find_date_columns(header: list[str]) -> tuple[int, int] | None:
    """Where "Last modified (submission)" and "Last modified (grade)" are, in any language.

    They are the first two headings that differ only within brackets.
    """
    seen: dict[str, int] = {}
    for column, heading in enumerate(header[5:], 5):  # At least five columns come before them.
        found = re.fullmatch(r"(\D+)[(（]\D+[)）]", heading)
        if found and seen.setdefault(found[1], column) != column:
            return seen[found[1]], column
    return None


def translate_headings(table: Table) -> Table:
    """A translated worksheet under the English headings. Any other table comes back as it is."""
    if table.has_columns(LAST_GRADED):
        return table
    english = {normalise_label(heading): GERMAN[heading] for heading in GERMAN}
    german = Table(
        [english.get(normalise_label(heading), heading) for heading in table.header], table.rows
    )
    if is_worksheet(german):
        return german
    headings = _infer_headings(table)
    if not headings:
        return table
    return Table([headings.get(column, "") for column in range(len(table.header))], table.rows)


def _infer_headings(table: Table) -> dict[int, str]:
    """Name the columns of a worksheet from their order, which is the same in every language.

    It is: identifier, name, further IDs, status, (group, marker), grade, maximum or scale,
    (workflow state), "can be changed", date of submission, (online text), date of grade.
    """
    dates = find_date_columns(table.header)
    if not dates or not table.rows:
        return {}
    submitted, graded = dates
    cells = [{*column} - {""} for column in zip(*table.rows.values(), strict=True)]
    prefixes = {found and found["word"] for found in map(PARTICIPANT.fullmatch, cells[0])}
    yes_or_no = cells[submitted - 1]
    if len(prefixes) != 1 or not all(prefixes) or len(yes_or_no) not in (1, 2):
        return {}
    if re.search(r"\d", "".join(yes_or_no)) or table.find_column("Name", "Full name") is not None:
        return {}

    def is_numeric(column: int) -> bool:
        return all(re.fullmatch(r"\d[\d.,]*", cell) for cell in cells[column])

    headings = {0: "Identifier", 1: "Full name", graded: LAST_GRADED}
    for column in range(2, submitted - 3):
        if cells[column] and all("@" in cell for cell in cells[column]):
            headings[column] = "Email address"
        elif any(" - " in cell for cell in cells[column]):  # Dashes join the parts of a status.
            headings = {c: name for c, name in headings.items() if name != "Status"}
            headings[column] = "Status"
    for column in (submitted - 2, submitted - 3):
        if cells[column] and is_numeric(column) and is_numeric(column - 1):
            headings |= {column - 1: "Grade", column: "Maximum Grade"}
            break
    for status in [column for column in headings if headings[column] == "Status"]:
        headings.setdefault(status + 1, "Group")  # Or the marker, whom no file is named after.
    return headings


def get_site_id(table: Table, row: list[str]) -> str:
    """The 901 of "Participant 901" or "Teilnehmer/in901"."""
    found = PARTICIPANT.fullmatch(table.get(row, "Identifier"))
    return found["id"] if found else ""


def parse_lateness(table: Table, row: list[str]) -> tuple[bool, float | None]:
    """Whether the status is like "Submitted - 2 days 3 hours late", and by how many days.

    The days are None in a language whose units are not known.
    """
    for part in table.get(row, "Status").casefold().split(" - "):
        amounts = re.findall(r"(\d+)\s*([^\W\d]+)", part)
        # "Overdue by: 2 days" and "Extension granted until: 2 May" are not about a submission.
        if amounts and not re.search("[:：]|early|overdue", part):
            seconds = [
                int(count) * length
                for count, unit in amounts
                for starts, length in UNITS.items()
                if unit.startswith(starts)
            ]
            return True, sum(seconds) / 86400 if len(seconds) == len(amounts) else None
    return False, None


def find_marks_column(table: Table) -> int:
    if table.has_columns("Scale"):
        raise NoUpload("the Moodle assignment is graded on a scale, not in points")
    column = table.find_column("Grade")
    if column is None:
        raise NoUpload(
            "the Moodle worksheet shows no grade in points. If the assignment has one, "
            "switch Moodle to English and download the worksheet again"
        )
    return column


def get_maxima(table: Table) -> list[str]:
    """The cells that give the most points."""
    return [table.get(row, "Maximum Grade") for row in table.rows.values()]
