"""The slips that most problems share: omitting Σ, misusing σ², and carrying an error forward."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ridgeless.problems.answers import Answer, AnyOf, LazyAnyOf

NO_SIGMA = "Σ is missing."
NO_NOISE = "The noise variance is missing."
NEITHER = "Both Σ and the noise variance are missing."
NOISE_ROOT = "It has σ where the noise variance σ² belongs."
NOISE_SQUARED = "It has σ⁴ where σ² belongs. The noise variance is a square already."
CARRIED = "It follows from a slip in the earlier part of this problem. Correct that first."

Slips = dict[str, Any]


def make_power_slips(answer: Callable[[Any], Any], noise: Any) -> Slips:
    """Return ``answer`` at the square root and at the square of the noise variance."""
    return {
        NOISE_ROOT: LazyAnyOf(lambda: [answer(np.sqrt(np.asarray(noise, dtype=float)))]),
        NOISE_SQUARED: LazyAnyOf(lambda: [answer(np.square(noise))]),
    }


def make_function_power_slips(function: Callable[..., Any], index: int = -1) -> Slips:
    """Return versions of ``function`` that take a wrong power of the argument at ``index``."""

    def call_with_power(power: float, *arguments: Any) -> Any:
        changed = list(arguments)
        changed[index] = changed[index] ** power
        return function(*changed)

    return {NOISE_ROOT: partial(call_with_power, 0.5), NOISE_SQUARED: partial(call_with_power, 2)}


def make_noise_slips(answer: Callable[[Any], Any], noise: Any) -> Slips:
    """Return ``answer`` with the noise variance omitted, or raised to the wrong power."""
    return {NO_NOISE: answer(_make_ones_like(noise))} | make_power_slips(answer, noise)


def make_omission_slips(answer: Callable[[Any, Any], Any], spectrum: Any, noise: Any) -> Slips:
    """Return ``answer(spectrum, noise)`` with either or both omitted, then the power slips."""
    return {
        NO_SIGMA: answer(_make_ones_like(spectrum), noise),
        NO_NOISE: answer(spectrum, _make_ones_like(noise)),
        NEITHER: answer(_make_ones_like(spectrum), _make_ones_like(noise)),
    } | make_power_slips(lambda noise: answer(spectrum, noise), noise)


def make_term_slips(
    terms: Callable[[Any, Any], Any], spectrum: Any, noise: Any, combine: Callable[[Any], Any] = sum
) -> Slips:
    """The same, for an answer that combines two ``terms``. Σ may be missing from just one."""
    bias, variance = terms(spectrum, noise)
    flat_bias, flat_variance = terms(_make_ones_like(spectrum), noise)
    pairs = (flat_bias, flat_variance), (flat_bias, variance), (bias, flat_variance)
    return {
        NO_SIGMA: AnyOf(map(combine, pairs)),
        NO_NOISE: combine(terms(spectrum, _make_ones_like(noise))),
        NEITHER: combine(terms(_make_ones_like(spectrum), _make_ones_like(noise))),
    } | make_power_slips(lambda noise: combine(terms(spectrum, noise)), noise)


def make_carried_slips(earlier: Answer, *derivations: Callable[[Any], Any]) -> Slips:
    """Return the result of each derivation from each known mistake in the ``earlier`` answer."""
    return {
        CARRIED: LazyAnyOf(
            lambda: (derive(x) for _, x in earlier.known_mistakes() for derive in derivations)
        )
    }


def _make_ones_like(value: Any) -> Any:
    return np.ones_like(value) if np.ndim(value) else 1
