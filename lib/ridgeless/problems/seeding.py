"""Random numbers that depend on a student's ID, an optional seed and nothing else."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np


def normalise_id(student_id: str | int) -> str:
    """The form in which IDs are compared: letter case and outer spaces do not count."""
    return unicodedata.normalize("NFC", str(student_id)).strip().casefold()


def validate_seed(seed: str) -> str:
    """Return ``seed``. Raise TypeError unless it is a string, which a record stores exactly."""
    if not isinstance(seed, str):
        raise TypeError(f"seed must be a string, such as 'exam', not {seed!r}")
    return seed


def _to_option_array(options: Iterable[Any]) -> np.ndarray:
    """Give integers 64 bits. In a browser numpy gives them 32, and products overflow silently."""
    choices = np.array(list(options))
    return choices.astype(np.int64) if choices.dtype.kind == "i" else choices


class Draw:
    """A stream of random numbers named by ``student_id`` and ``problem``.

    A non-empty ``seed``, such as ``"resit"``, gives the same ID another stream.

    It uses ``RandomState`` because numpy promises that its stream never changes, and makes no
    such promise for ``default_rng``.
    """

    def __init__(self, student_id: str | int, problem: str, *, seed: str = "") -> None:
        parts = [problem, normalise_id(student_id), *([seed] if validate_seed(seed) else [])]
        digest = hashlib.sha256("\n".join(map(str, parts)).encode()).digest()
        self._random = np.random.RandomState(np.frombuffer(digest, "<u4"))

    def one(self, options: Iterable[Any]) -> Any:
        """One of the options."""
        options = list(options)
        return options[self._random.randint(len(options), dtype=np.int32)]

    def array(self, options: Iterable[Any], *shape: int) -> np.ndarray:
        """An array whose entries are options, with repeats allowed."""
        choices = _to_option_array(options)
        return choices[self._random.randint(len(choices), size=shape, dtype=np.int32)]

    def distinct(self, options: Iterable[Any], count: int) -> np.ndarray:
        """``count`` different options, in random order."""
        return self._random.permutation(_to_option_array(options))[:count]

    def normal(self, *shape: int) -> np.ndarray:
        """Standard normal entries, rounded so that no machine's last digit matters."""
        return self._random.standard_normal(shape).round(6)
