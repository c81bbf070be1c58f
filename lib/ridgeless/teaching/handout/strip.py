"""Convert a solution notebook to the notebook that students receive."""

import json
from collections.abc import Collection
from typing import Any

import nbformat

import ridgeless
from ridgeless.teaching.handout.source import Assignment, Slot
from ridgeless.teaching.notebooks import Notebook


def select_problems(
    notebook: Notebook, problems: Collection[int] | None = None
) -> nbformat.NotebookNode:
    """Copy the opening cells and ``problems``, without the ``solution-only`` cells."""
    cells = [slot.solution.raw for slot in Assignment(notebook, problems).assigned]
    return nbformat.reads(json.dumps({**notebook, "cells": cells}), 4)


def make_handout(
    notebook: Notebook, problems: Collection[int] | None = None
) -> nbformat.NotebookNode:
    """Remove the solutions, hidden tests, mark schemes and outputs from an nbgrader source.

    ``problems`` are the numbers K of the ``## Problem K`` sections to keep, by default all.
    """
    handout = select_problems(notebook, problems)
    for cell, slot in zip(handout.cells, Assignment(notebook, problems).assigned, strict=True):
        _strip_cell(cell, slot)
    for key in ("celltoolbar", "widgets"):  # Widget state can hold outputs.
        handout.metadata.pop(key, None)
    handout.metadata["ridgeless"] = {"version": ridgeless.__version__}
    return handout


def _strip_cell(cell: Any, slot: Slot) -> None:
    cell.source = slot.handout.source
    if slot.handout.is_code:
        cell.update(outputs=[], execution_count=None)
    for key in ("collapsed", "scrolled", "execution"):
        cell.metadata.pop(key, None)
    for name in list(cell.get("attachments", {})):
        if f"attachment:{name}" not in cell.source:
            del cell.attachments[name]
    if any(map(slot.handout.grading.get, ("solution", "grade", "locked"))):
        cell.metadata.nbgrader.update(checksum=slot.handout.checksum, cell_type=cell.cell_type)
        cell.metadata.update(deletable=False, **({} if slot.is_answer else {"editable": False}))
