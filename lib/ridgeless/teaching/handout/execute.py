"""Running the instructor's own cells in this process."""

import ast
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ridgeless.teaching.handout.source import Slot

Namespace = dict[str, Any]


@contextmanager
def open_notebook_namespace(directory: Path) -> Iterator[Namespace]:
    """Yield a new namespace, with ``directory`` as the working directory and no output."""
    os.environ["MPLBACKEND"] = "agg"
    sys.path.insert(0, str(directory))
    try:
        with chdir(directory), redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield {"__name__": "__main__", "display": lambda *_, **__: None}
    finally:
        sys.path.remove(str(directory))
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")


def run_cell(source: str, names: Namespace) -> None:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # It has magics. IPython is slow to import, so it is loaded only for them.
        from ridgeless.teaching.execution.shell import Shell

        with Shell.temporary(names) as shell:
            if error := shell.run(source):
                raise error from None
    else:
        exec(compile(tree, "<solution>", "exec"), names)


def describe_failure(slot: Slot, error: Exception) -> str:
    cell = slot.name or slot.solution.text[:40]
    return f"the cell {cell!r} stops with {type(error).__name__}: {error}"
