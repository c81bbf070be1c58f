"""Format the summary of a run."""

from collections import Counter
from statistics import fmean

from ridgeless.teaching.handout.source import Assignment
from ridgeless.teaching.scoring.record import Record
from ridgeless.teaching.status import Status


def format_summary(
    assignment: Assignment,
    records: list[Record],
    changes: list[str],
    notices: list[str],
    upload_steps: list[str],
) -> str:
    """The class's statuses, its hardest problems, what has changed, and what needs a look."""
    counts = Counter(record.get_status(assignment) for record in records)
    lines = [", ".join(f"{counts[status]} {status}" for status in Status if counts[status])]
    student_notices = [
        f"{record.student.id} ({record.get_status(assignment)}): {notes}"
        + (f" [typed {record.typed_id!r}]" if record.flag and record.typed_id else "")
        + "".join(f" [{file.path}]" for file in record.submission.files if not record.result)
        for record in records
        if (notes := record.format_notes(assignment))
    ]
    for title, section in {
        "Hardest first (share of the marks earned so far):": _rank_problems(assignment, records),
        "Changed since the last run:": changes,
        "To look at:": student_notices + notices,
        "To return the marks:": upload_steps,
    }.items():
        lines += ["", title, *(f"  {line}" for line in section)] if section else []
    # Remove control characters, which students' text could send to the terminal.
    return "".join("".join(c if c.isprintable() else " " for c in line) + "\n" for line in lines)


def _rank_problems(assignment: Assignment, records: list[Record]) -> list[str]:
    marked = [record for record in records if record.result]
    shares = {}
    for problem, slots in assignment.problems.items():
        # Blank written answers get their 0 first. Alone, they would make a problem look hard.
        done = [
            s for s in slots if not s.is_manual or all(r.get_mark(s) is not None for r in marked)
        ]
        totals = [total for record in marked if (total := record.sum_marks(done)) is not None]
        if totals and (possible := sum(slot.points for slot in done)):
            shares[problem] = fmean(totals) / possible
    lines = []
    for problem in sorted(shares, key=shares.__getitem__):
        lines.append(f"{shares[problem]:4.0%}  {problem}")
        for slot in assignment.problems[problem]:
            results = [r.result.verdicts.get(slot.name, []) for r in marked if r.result]
            # An example's numbers differ from student to student.
            wrong = [{v.message.partition(" For ")[0] for v in found} - {""} for found in results]
            slips = Counter(text for texts in wrong for text in sorted(texts))
            for message, count in slips.most_common(1):
                failed = f"{sum(map(bool, wrong))} of {len(results)} failed"
                lines.append(f"      {slot.name}: {failed}, {count} with: {message[:200]}")
    return lines
