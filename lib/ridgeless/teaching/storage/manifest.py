"""Which homework an output directory holds, with all that is needed to mark it again."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from ridgeless.teaching.files import make_working_directory, write_bytes, write_text
from ridgeless.teaching.notebooks import Notebook
from ridgeless.teaching.scoring.rulings import Digests

MANIFEST_FILE = Path(".ridgeless", "manifest.json")
INPUTS = Path(".ridgeless", "inputs")

#: Run students' code in the sandbox if there is one, never run it, or run it unconfined.
Mode = Literal["sandbox", "recorded", "unconfined"]


@dataclass(frozen=True)
class Options:
    """The options of ``ridgeless grade`` that an output directory remembers."""

    solution: Path
    roster: Path | None = None
    data: Sequence[Path] = ()
    problems: Sequence[int] | None = None
    seed: str = ""
    assignment: str | None = None  #: The title of the Canvas column.
    timeout: int = 30
    memory: int = 2048
    mode: Mode = "sandbox"

    @property
    def paths(self) -> list[Path]:
        return [self.solution, *filter(None, [self.roster]), *self.data]


@dataclass
class Manifest:
    options: Options  #: Once saved, its paths are those of the copies under ``INPUTS``.
    source: str  #: The path from which the solution was copied.
    handout_name: str  #: The stem of the first solution, which nbgrader's submissions share.
    digests: Digests = field(default_factory=dict)  #: Of the work that the last run reported.
    key_aliases: dict[str, str] = field(default_factory=dict)  #: For the rows of written.csv.
    undated_files: list[str] = field(default_factory=list)  #: Stored without their times.


def load_manifest(out: Path) -> Manifest | None:
    if not (path := out / MANIFEST_FILE).exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        stored = fields["options"]
        stored["solution"] = out / stored["solution"]
        stored["roster"] = stored["roster"] and out / stored["roster"]
        stored["data"] = [out / name for name in stored["data"]]
        return Manifest(**fields | {"options": Options(**stored)})
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"out: {path} is damaged, or from a later version ({error})") from error


def store_inputs(out: Path, options: Options, solution: Notebook) -> Options:
    """Copy ``solution``, the roster and the data into ``out``, and return their new paths."""
    stored = replace(
        options,
        solution=out / INPUTS / "solution.ipynb",
        roster=options.roster and out / INPUTS / f"roster{options.roster.suffix}",
        data=[out / INPUTS / "data" / path.resolve().name for path in options.data],
    )
    write_text(stored.solution, json.dumps(solution))
    if options.roster and stored.roster:
        write_bytes(stored.roster, options.roster.read_bytes())
    if list(options.data) != stored.data:
        with make_working_directory(options.data) as copies:
            shutil.rmtree(out / INPUTS / "data", ignore_errors=True)
            shutil.copytree(copies, out / INPUTS / "data", dirs_exist_ok=True)
    return stored


def save_manifest(out: Path, manifest: Manifest) -> None:
    fields = vars(manifest) | {"options": asdict(manifest.options)}
    text = json.dumps(fields, default=lambda path: path.relative_to(out).as_posix())
    write_text(out / MANIFEST_FILE, text)
