"""Match each file to its students, by its path and never by its contents."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ridgeless.problems.seeding import normalise_id
from ridgeless.teaching.lms import canvas, moodle
from ridgeless.teaching.lms.common import Sender, Site, UnsupportedDownload
from ridgeless.teaching.lms.download import File
from ridgeless.teaching.lms.layout import Layout, get_stem
from ridgeless.teaching.lms.roster import Roster, Student

COPY_NUMBER = re.compile(r" ?\(\d+\)$")


@dataclass
class Submission:
    """The files that one student handed in."""

    student: Student  #: With ``row`` 0 if they are on no roster.
    files: list[File] = field(default_factory=list)
    sender: str = ""  #: Whom the notebook's name points to. The same with a roster and without.
    group: str = ""  #: The name of the group that handed them in, if one did.
    site: Site = Site.NONE
    file_id: int = 0  #: The greatest of the site's numbers for the files.
    is_late: bool = False
    days_late: float | None = None  #: If the site states it.


def group_submissions(
    files: list[File], roster: Roster | None, handout: str = ""
) -> list[Submission]:
    """Group the files of one download by student. Canvas's Test Student is left out.

    ``handout`` is the stem of the assignment's file, which is then not taken for a student's name.
    """
    parser = _PathParser(files, handout)
    found: dict[Student | str, Submission] = {}
    for file in files:
        sender, students, group = parser.match_roster(file, roster)
        if not students and sender.site is Site.CANVAS and canvas.is_test_student(sender.name):
            continue
        key = normalise_id(sender.id)
        for student in students or [Student(sender.id, sender.name, known_as=frozenset([key]))]:
            empty = Submission(student, group=group, site=sender.site)
            submission = found.setdefault(student if students else key, empty)
            submission.files.append(file)
            submission.file_id = max(submission.file_id, sender.file_id)
            submission.is_late |= sender.is_late
            if students and roster and roster.site is Site.MOODLE:
                row = roster.table.rows[student.row]
                submission.is_late, submission.days_late = moodle.parse_lateness(roster.table, row)
            if file.is_notebook:
                submission.sender = COPY_NUMBER.sub("", key) if roster else key
    return list(found.values())


def check_canvas_names(files: list[File], roster: Roster) -> None:
    """Refuse a group assignment, whose files have a group's name and one member's number."""
    senders = canvas.parse_senders([file.path for file in files])
    students = {path: roster.find_student("site", sender.id) for path, sender in senders.items()}
    names = {path: _split_name(student.name) for path, student in students.items() if student}
    unlike = [
        path
        for path, words in names.items()
        if words and not any(word in senders[path].name.casefold() for word in words)
    ]
    if roster.site is Site.CANVAS and len(unlike) > len(names) / 2:
        raise UnsupportedDownload("a Canvas group assignment", unlike[0])


def _is_participant(sender: Sender, student: Student, roster: Roster) -> bool:
    """Whether a Moodle file has this student's name, or "Participant" as in blind marking."""
    identifier = roster.table.get(roster.table.rows[student.row], "Identifier")
    words = _split_name(student.name)
    return not words or bool(_split_name(sender.name) & (words | _split_name(identifier)))


def _split_name(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", normalise_id(moodle.clean_name(name))))


class _PathParser:
    """Parses the paths in one download into candidate senders."""

    def __init__(self, files: list[File], handout: str) -> None:
        files = [file for file in files if not moodle.parse_sender(file.path)]
        self._canvas = canvas.parse_senders([file.path for file in files])
        # A folder with files from several Canvas users is a download, and is no one's own.
        users = defaultdict(set)
        for path, sender in self._canvas.items():
            users[path.parent].add(sender.id)
        self._downloaded = {path for path in self._canvas if len(users[path.parent]) > 1}
        plain = [file for file in files if file.path not in self._downloaded]
        notebooks = [file.path for file in plain if file.is_notebook]
        self._layout = Layout([file.path for file in plain], notebooks, handout)
        self._stems = {*map(get_stem, notebooks)}

    def infer_sender(self, file: File) -> Sender:
        """The sender of a file, where no roster tells."""
        path = file.path
        if sender := moodle.parse_sender(path):
            return sender
        if owner := self._find_owner(file):
            return Sender(owner)
        if sender := self._canvas.get(path):
            return sender
        return Sender(self._layout.infer_owner(path) or self._get_original_stem(file))

    def match_roster(self, file: File, roster: Roster | None) -> tuple[Sender, list[Student], str]:
        """Return the sender, the students on ``roster`` whose file it is, and their group."""
        if roster is None:
            return self.infer_sender(file), [], ""
        for sender, kind, text in self._iter_candidates(file, roster.site):
            is_moodle = sender.site is Site.MOODLE
            if is_moodle and (members := roster.list_group_members(sender.name)):
                return sender, members, members[0].group
            # Groups and participants are numbered separately, so the name must agree too.
            student = roster.find_student(kind, text)
            if student and (not is_moodle or _is_participant(sender, student, roster)):
                return sender, [student], ""
        return self.infer_sender(file), [], ""

    def _iter_candidates(self, file: File, site: Site) -> Iterator[tuple[Sender, str, str]]:
        """Yield each candidate sender, most reliable first, with its key on a roster."""
        if sender := moodle.parse_sender(file.path):
            # Moodle's number belongs to the assignment, so it is on no other list.
            kind, text = ("site", sender.id) if site is Site.MOODLE else ("name", sender.name)
            yield sender, kind, text
            return
        if site is Site.CANVAS and (sender := canvas.parse_sender(file.path)):
            yield sender, "site", sender.id
        if owner := self._find_owner(file):
            yield from _iter_plain_candidates(owner)
        if site is not Site.CANVAS and (sender := self._canvas.get(file.path)):
            yield sender, "id", sender.id
            yield sender, "name", sender.name
        yield from _iter_plain_candidates(self._get_original_stem(file), *file.path.parent.parts)

    def _find_owner(self, file: File) -> str | None:
        return None if file.path in self._downloaded else self._layout.find_owner(file.path)

    def _get_original_stem(self, file: File) -> str:
        """Beside ``a.ipynb``, ``a (1).ipynb`` is a copy. Alone, it may be someone else's."""
        original = COPY_NUMBER.sub("", get_stem(file.path))
        return original if original in self._stems else get_stem(file.path)


def _iter_plain_candidates(*names: str) -> Iterator[tuple[Sender, str, str]]:
    for kind in ("id", "name"):
        for name in names:
            yield Sender(name), kind, name
            yield Sender(name), kind, COPY_NUMBER.sub("", name)
