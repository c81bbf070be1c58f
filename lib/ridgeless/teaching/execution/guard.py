"""Restore the names and attributes that the instructor's cells depend on.

This undoes ``X = ...`` and ``np.allclose = ...`` before a test of plain asserts. It is no barrier
to a determined student, whose code shares a process with such a test.
"""

import builtins
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

CHECKING_MODULES = ("builtins", "math", "numpy", "numpy.linalg", "numpy.testing")


class Guard:
    """A snapshot of what the instructor's cells defined in a namespace."""

    def __init__(self, namespace: dict[str, Any]):
        self.namespace = namespace
        self.values: dict[str, Any] = {}
        self.attributes: list[tuple[Any, dict[str, Any]]] = []
        self.array_hashes: dict[str, int] = {}
        self.mutated_arrays: set[str] = set()  #: Those that a student's cell changed in place.
        self._snapshot_attributes()

    @contextmanager
    def restore_names(self, relies_on: Sequence[str], defines: Sequence[str]) -> Iterator[None]:
        """Bind ``relies_on`` to the instructor's objects for the duration of one cell."""
        self._restore_attributes()
        self.mutated_arrays.update(dict(self.array_hashes.items() - self._hash_arrays().items()))
        namespace = self.namespace
        guarded = [name for name in relies_on if name in self.values or hasattr(builtins, name)]
        student_values = {name: namespace.pop(name) for name in guarded if name in namespace}
        namespace.update({name: self.values[name] for name in guarded if name in self.values})
        try:
            yield
        finally:
            self.values.update({name: namespace[name] for name in defines if name in namespace})
            namespace.update(
                {name: student_values[name] for name in student_values if name not in defines}
            )
            self._snapshot_attributes()
            self.array_hashes = self._hash_arrays()
            self.mutated_arrays -= set(defines)

    def validate_answer_types(self, names: Sequence[str]) -> AssertionError | None:
        """An error if an answer is an object that could be made to equal anything."""
        for name in names:
            kind = type(self.namespace.get(name))
            if kind.__module__ in ("__main__", "unittest.mock"):
                return AssertionError(f"{name} should be a plain value, not a {kind.__name__}")
        return None

    def _hash_arrays(self) -> dict[str, int]:
        values = self.values.items()
        return {name: hash(x.tobytes()) for name, x in values if isinstance(x, np.ndarray)}

    def _snapshot_attributes(self) -> None:
        modules = [
            module
            for name, module in list(sys.modules.items())
            if name in CHECKING_MODULES or name.partition(".")[0] == "ridgeless"
        ]
        members = [member for module in modules for member in vars(module).values()]
        classes = [
            member for member in members if isinstance(member, type) and _is_problem_class(member)
        ]
        owners = [*modules, *classes, *self.values.values(), *map(type, self.values.values())]
        unique = {id(owner): owner for owner in owners if hasattr(owner, "__dict__")}
        self.attributes = [(owner, dict(vars(owner))) for owner in unique.values()]

    def _restore_attributes(self) -> None:
        for owner, before in self.attributes:
            # Other objects may hold state that an answer is meant to change, as a fit does.
            is_problem_object = _is_problem_class(type(owner))
            now = vars(owner)
            for name, value in before.items():
                if now.get(name) is not value and (is_problem_object or callable(value)):
                    _set_attribute(owner, name, value)
            if not isinstance(owner, type):
                for name in now.keys() - before.keys():
                    if callable(getattr(type(owner), name, None)):  # It hides a method.
                        del now[name]


def _is_problem_class(kind: type) -> bool:
    return str(kind.__module__).startswith("ridgeless.problems")


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, type):
        with suppress(TypeError, AttributeError):
            setattr(owner, name, value)
    else:
        vars(owner)[name] = value
