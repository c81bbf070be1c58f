"""Real data, and features to fit it with. All of it is installed: nothing is downloaded."""

from __future__ import annotations  # so that help() does not evaluate the TYPE_CHECKING names

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgeless._linalg.arrays import Array
from ridgeless.core.inputs import as_array, as_count, as_generator

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Digits:
    """Handwritten digits, one to a row. ``credit`` names their makers and licence."""

    pixels: Array  #: Images of 8 × 8 pixels, flattened, from 0 (blank) to 1 (full ink).
    labels: NDArray[np.int64]  #: The digit that each image shows.

    credit: ClassVar[str] = (
        "E. Alpaydin and C. Kaynak (1998), Optical Recognition of Handwritten Digits,\n"
        "UCI Machine Learning Repository, doi:10.24432/C50P49. Licence: CC BY 4.0.\n"
        "The 1,797 images that come with scikit-learn, rescaled to run from 0 to 1."
    )


@dataclass(frozen=True, eq=False)
class WordRatings:
    """Words, each rated by ten people. ``credit`` names their makers and licence."""

    #: Some are obscene or are slurs, so printing this object leaves them out.
    words: list[str] = field(repr=False)
    ratings: Array  #: One row of ten for each word, from -4 to 4.

    credit: ClassVar[str] = (
        "C. J. Hutto and E. Gilbert (2014), the VADER sentiment lexicon, rated by the\n"
        "people they recruited. Licence: MIT, copyright (c) 2016 C.J. Hutto.\n"
        "The entries made of letters alone, from the vaderSentiment package."
    )


@dataclass(frozen=True, eq=False)
class WordEmbeddings:
    """A pretrained model's vector for each rated word. ``credit`` names its makers and licence."""

    vectors: Array  #: One row of length 1 for each word of :func:`load_word_ratings`, in order.

    credit: ClassVar[str] = (
        "The Sentence Transformers project, the model all-MiniLM-L6-v2,\n"
        "huggingface.co/sentence-transformers/all-MiniLM-L6-v2. Licence: Apache 2.0.\n"
        "Its output for each word of the VADER lexicon, rounded to 8 bits."
    )


def _load_arrays(name: str) -> dict[str, NDArray[Any]]:
    with (files("ridgeless") / "data" / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def load_digits() -> Digits:
    """Return the 1,797 handwritten digits that come with scikit-learn."""
    arrays = _load_arrays("digits")
    return Digits(arrays["ink"] / 16, arrays["labels"].astype(np.int64))


def load_word_ratings() -> WordRatings:
    """Return the 7,209 words of the VADER lexicon with their ratings.

    Emoticons and other entries that are not all letters are left out. A word that is listed
    twice keeps its later ratings, as it does in VADER itself.
    """
    arrays = _load_arrays("word_ratings")
    return WordRatings([word.decode() for word in arrays["words"]], arrays["ratings"].astype(float))


def load_word_embeddings() -> WordEmbeddings:
    """Return the 384 features that the model all-MiniLM-L6-v2 gives to each rated word.

    They were computed in advance, so the model is not needed. Three of the features are zero for
    every word, which leaves a rank of 381.
    """
    codes = _load_arrays("word_embeddings")["codes"]
    return WordEmbeddings(codes / np.linalg.norm(codes, axis=1, keepdims=True))


def random_features(inputs: ArrayLike, p: int, *, seed: int) -> Array:
    r"""Return :math:`p` random ReLU features of each row :math:`z` of ``inputs``.

    Feature :math:`j` is :math:`\max(0, w_j^\top z)`, where the :math:`d` entries of :math:`w_j`
    are independent and Gaussian with variance :math:`1/d`.

    Parameters
    ----------
    inputs : array_like, shape (rows, d)
        Centre the columns first, or some features will be zero on nearly every row.
    p : int
        The number of features.
    seed : int
        Fixes the :math:`w_j`, whatever the rows. A larger ``p`` keeps the earlier features.

    Returns
    -------
    ndarray, shape (rows, p)
    """
    inputs = as_array(inputs, "inputs")
    if inputs.ndim != 2:
        raise ValueError(f"inputs must be a matrix, but it has shape {inputs.shape}")
    d = inputs.shape[1]
    weights = as_generator(seed, "seed").standard_normal((as_count(p, "p", 1), d)) / np.sqrt(d)
    return np.maximum(inputs @ weights.T, 0)


def ngrams(text: str) -> list[str]:
    """List the character 3-grams to 5-grams of each word, padded with a space at either end.

    >>> ngrams("Ox")
    [' ox', 'ox ', ' ox ']
    """
    words = [f" {word} " for word in text.lower().split()]
    return [word[i : i + n] for word in words for n in (3, 4, 5) for i in range(len(word) - n + 1)]


def ngram_features(words: Iterable[str]) -> csr_array:
    """Count the :func:`ngrams` of each word. This needs scipy and scikit-learn.

    The result is sparse. It has a row for each word and a column for each n-gram that occurs,
    in alphabetical order, so pass training and test words together.
    """
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import CountVectorizer

    return csr_array(CountVectorizer(analyzer=ngrams, dtype=float).fit_transform(words))
