"""Select the ID that seeds each student's numbers.

The typed ID is used if it can be the student's own. If it is blank or someone else's, the tests
use the ID from the roster or the file's name. Code that solves the problem still passes them,
and copied numbers do not.
"""

from collections import defaultdict
from collections.abc import Collection

from ridgeless.problems.seeding import normalise_id
from ridgeless.teaching.scoring.record import TYPED_ID, Record
from ridgeless.teaching.scoring.rulings import Ruling
from ridgeless.teaching.status import Status


def check_ids(records: list[Record], placeholder: str, accepted: Collection[Ruling]) -> None:
    """Set each record's ``marked_as``, and flag it if the typed ID is in doubt.

    ``placeholder`` is the ID in the handout. An ``accepted`` ID is used as it was typed.
    """
    owners, typists, default_ids = defaultdict(set), defaultdict(set), dict[str, str]()
    for record in records:
        typists[normalise_id(record.typed_id or "")].add(record.owner)
        default_ids.setdefault(record.owner, record.student.id)  # A group's is its first member's.
        if record.flag is not Status.UNMATCHED:
            for known in record.student.known_as:
                owners[known].add(record.owner)

    for record in records:
        if record.notebook is None:
            continue
        student, typed = record.student, record.typed_id or ""
        key = normalise_id(typed)
        record.marked_as = typed
        if any(record.has_name(r.student) and r.work == record.digests[TYPED_ID] for r in accepted):
            record.notes.append("the typed ID was accepted by the instructor")
            continue
        if record.owner in owners.get(key, ()):
            continue
        if key in ("", normalise_id(placeholder)):
            record.flag, note = Status.BLANK_ID, "no ID was typed"
        elif key in owners:
            record.flag, note = Status.OTHERS_ID, "the typed ID is another student's"
        elif len(typists[key]) > 1:
            record.flag, note = Status.SHARED_ID, "another student typed the same ID"
        else:
            if student.row:
                record.flag = Status.UNKNOWN_ID
                record.notes.append("the typed ID is not on the roster; marked on its numbers")
            continue
        record.marked_as = default_ids[record.owner]
        record.notes.append(f"{note}; marked on the numbers for {record.marked_as}")
