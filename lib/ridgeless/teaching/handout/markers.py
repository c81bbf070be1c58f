"""The one parser of nbgrader's markers, such as ``### BEGIN SOLUTION``."""

import re

from ridgeless.teaching.notebooks import Cell

SOLUTION, HIDDEN, SCHEME = REGIONS = ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")
CODE_STUB, TEXT_STUB = "# YOUR CODE HERE\nraise NotImplementedError()", "YOUR ANSWER HERE"

MARKER = re.compile(f"(BEGIN|END) ({'|'.join(REGIONS)})")
MARKER_LINE = re.compile(rf"^[^\w\n]*{MARKER.pattern}[^\w\n]*?$\n?", re.MULTILINE)
# nbgrader ignores a misspelt marker, and so hands out what it should hide.
MISSPELT_MARKER = re.compile(
    r"(?i)\W*(begin|end)[ _]+(solutions?|hidden[ _]+tests?|mark(ing)?[ _]+scheme)\W*"
)
AUTOTEST = re.compile(r"\s*#+\s*(HASHED\s+)?AUTOTEST\b")


def split_source(cell: Cell) -> tuple[str, str]:
    """Return the source as it is handed out, and the model answer without its mark scheme.

    Raise ValueError if a marker would leak a solution or give marks for nothing.
    """
    stub = CODE_STUB if cell.is_code else TEXT_STUB
    handout, model, open_regions, has_stub = [], [], list[str](), False
    for line in cell.source.split("\n"):
        match found.groups() if (found := MARKER.search(line)) else None:
            case "BEGIN", region if region not in open_regions:
                _validate_region(cell, region)
                if region == SOLUTION and not open_regions:
                    indent = line.removesuffix(line.lstrip())
                    handout += [indent + stub_line for stub_line in stub.split("\n")]
                    has_stub = True
                open_regions.append(region)
            case "END", region if region in open_regions:
                open_regions.remove(region)
            case _, region:
                raise _make_error(cell, f"BEGIN {region} and END {region} do not pair up")
            case _ if MISSPELT_MARKER.fullmatch(line):
                raise _make_error(cell, f"the marker {line.strip()!r} is misspelt")
            case _ if cell.is_code and AUTOTEST.match(line):
                raise _make_error(cell, "AUTOTEST is not supported; use sheet.expect or asserts")
            case _:
                handout += [] if open_regions else [line]
                model += [] if SCHEME in open_regions else [line]
    if open_regions:
        raise _make_error(cell, f"BEGIN {open_regions[0]} has no END {open_regions[0]}")
    is_all_solution = cell.grading.get("solution") and not has_stub
    return stub if is_all_solution else "\n".join(handout), "\n".join(model)


def _validate_region(cell: Cell, region: str) -> None:
    if region == SOLUTION and not cell.grading.get("solution"):
        raise _make_error(cell, "BEGIN SOLUTION is in a non-solution cell")
    if region == HIDDEN and not cell.grading.get("grade"):
        raise _make_error(cell, "BEGIN HIDDEN TESTS is in a cell that has no points")


def _make_error(cell: Cell, cause: str) -> ValueError:
    return ValueError(f"notebook: {cause} (in the cell that starts {cell.source[:60]!r})")
