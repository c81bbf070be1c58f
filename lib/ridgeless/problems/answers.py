"""The base class of answers, which compares a value with the key and with known mistakes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any


class Mistake(AssertionError):
    """A wrong answer. The message names the kind of mistake and never the right answer."""

    def _render_traceback_(self) -> list[str]:
        """Have Jupyter show the message alone."""
        return [f"Not yet. {self}"]


class Undecided(Mistake):
    """An answer that could not be shown to be right, and may not be wrong."""


class AnyOf(tuple[Any, ...]):
    """The several wrong values that one of the ``extra_mistakes`` can lead to."""


@dataclass(frozen=True)
class LazyAnyOf:
    """An :class:`AnyOf` that is computed only when feedback is needed, and not for every draw."""

    generate: Callable[[], Iterable[Any]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.generate())


@dataclass
class Answer(ABC):
    """A right answer, and plausible wrong ones keyed by the feedback that each gets.

    A student's numbers are drawn until the ``mistakes`` can be told apart, so a change to those
    can change the numbers. The ``extra_mistakes`` have no say in the draw, and are tried last.
    """

    right: Any
    mistakes: Mapping[str, Any]
    extra_mistakes: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    @abstractmethod
    def read(self, value: Any) -> Any:
        """Put a value in the form that is compared, or raise :class:`Mistake`."""

    @abstractmethod
    def same(self, value: Any, target: Any) -> bool:
        """Compare two values that have been read."""

    def check(self, value: Any) -> None:
        """Raise :class:`Mistake` unless ``value`` is right."""
        value, right = self.read(value), self.read(self.right)
        if self.same(value, right):
            return
        is_rounded = self.is_rounded(value, right)
        feedback = self._find_feedback(value, right, is_rounded)
        if not is_rounded:
            feedback = feedback or self.describe(value, right)
            raise Mistake(f"{feedback} {self.example(value, right)}".rstrip())
        if feedback:
            raise Mistake(f"{feedback} If you have only rounded, give more figures.")

    def _find_feedback(self, value: Any, right: Any, is_rounded: bool) -> str:
        """Return the feedback on the first known mistake that ``value`` matches, or ""."""
        for feedback, raw_wrong in self.known_mistakes():
            wrong = self.read(raw_wrong)
            # An extra mistake can equal the key, as omitting σ² does when σ² = 1.
            if self.is_mistake(value, wrong, right) and not (
                is_rounded and self.same(wrong, right)
            ):
                return feedback
        return ""

    def is_rounded(self, value: Any, right: Any) -> bool:
        """Whether a value that is not the ``same`` as the right one differs only by rounding.

        It then passes unless it matches a known mistake too. This has no say in the draw.
        """
        return False

    def known_mistakes(self) -> Iterator[tuple[str, Any]]:
        """Each wrong value after its feedback, in the order in which they are tried."""
        yield from self.mistakes.items()
        for feedback, wrong in self.extra_mistakes.items():
            for value in wrong if isinstance(wrong, AnyOf | LazyAnyOf) else [wrong]:
                yield feedback, value

    def is_mistake(self, value: Any, wrong: Any, right: Any) -> bool:
        """Whether a value is the known mistake ``wrong``. All three have been read."""
        return self.same(value, wrong)

    def describe(self, value: Any, right: Any) -> str:
        """Feedback on a wrong value that is none of the known mistakes."""
        return "It is not right, and it is none of the usual slips."

    def example(self, value: Any, right: Any) -> str:
        """A case that shows a value to be wrong, where that does not give the answer away."""
        return ""

    def is_well_posed(self) -> bool:
        """Whether the right answer and all the ``mistakes`` can be told apart."""
        values = [self.read(value) for value in (self.right, *self.mistakes.values())]
        return not any(self.same(a, b) for i, a in enumerate(values) for b in values[:i])


@dataclass
class Choice(Answer):
    """One of a few words: the right one, or one of the mistakes."""

    def read(self, value: Any) -> str:
        options = sorted([self.right, *(wrong for _, wrong in self.known_mistakes())])
        word = str(value).strip().casefold()
        if word not in map(str.casefold, options):
            raise Mistake(f"Choose one of {options}.")
        return word

    def same(self, value: str, target: str) -> bool:
        return value == target
