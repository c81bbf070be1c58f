"""The data as shipped, and the findings of chapter 6 and its problems on other draws."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest
import sklearn.datasets
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import ridgeless
from ridgeless import datasets, theory
from ridgeless.remedies import allocate_labels, square_root_rule
from tools.copy_data import vader_ratings
from tools.make_embeddings import TARGET, checksum, quantise


@pytest.fixture(scope="module")
def lexicon():
    return datasets.load_word_ratings()


@pytest.fixture(scope="module")
def grams(lexicon):
    return datasets.ngram_features(lexicon.words)


@pytest.fixture(scope="module")
def vectors():
    return datasets.load_word_embeddings().vectors


@pytest.fixture(scope="module", params=range(4))
def word_split(request, lexicon, grams):
    """H, the ratings of 500 training words, and the test targets. Draw 0 has dependent rows."""
    train, test = np.split(np.random.default_rng(request.param).permutation(7209), [500])
    X = grams[train]
    H = grams[test] @ X.T @ np.linalg.pinv((X @ X.T).toarray(), 1e-10, hermitian=True)
    return H, lexicon.ratings[train], lexicon.ratings[test].mean(axis=1)


def test_digits_have_the_expected_shape_and_range():
    digits = datasets.load_digits()
    assert digits.pixels.shape == (1797, 64)
    assert (digits.pixels.min(), digits.pixels.max()) == (0, 1)
    assert set(digits.labels) == set(range(10))


def test_bundled_data_match_their_sources(lexicon):
    digits, source = datasets.load_digits(), sklearn.datasets.load_digits()
    assert_array_equal(digits.pixels, source.data / 16, strict=True)
    assert_array_equal(digits.labels, source.target, strict=True)
    ratings = vader_ratings()
    assert lexicon.words == list(ratings)
    assert_array_equal(lexicon.ratings, np.array(list(ratings.values()), float), strict=True)


def test_ngrams_match_scikit_learn(lexicon):
    words = [*lexicon.words, "", "a", "Two  Words\n", "naïve"]
    sklearn_analyzer = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()
    assert list(map(datasets.ngrams, words)) == list(map(sklearn_analyzer, words))


def test_the_lexicon_has_ten_ratings_of_each_distinct_word(lexicon, grams):
    assert len(set(lexicon.words)) == 7209
    assert lexicon.ratings.shape == (7209, 10)
    assert set(lexicon.ratings.ravel()) == set(range(-4, 5))
    assert grams.shape == (7209, 25_154)


def test_mean_ratings_are_the_scores_that_vader_uses(lexicon):
    vader = SentimentIntensityAnalyzer()
    assert len(vader.lexicon_full_filepath.splitlines()) == 7520  # despite its name, the text
    scores = [vader.lexicon[word] for word in lexicon.words]
    differences = np.sort(abs(lexicon.ratings.mean(axis=1) - scores))
    assert_allclose(differences[-2:], [0, 0.1], atol=1e-9)  # one score in the file is inconsistent


def test_printing_the_lexicon_shows_no_words(lexicon):
    text = repr(lexicon)
    assert not any(repr(word) in text for word in lexicon.words)


def test_embeddings_are_distinct_unit_vectors(vectors):
    assert vectors.shape == (7209, 384)
    assert vectors.dtype == float
    assert len(np.unique(vectors, axis=0)) == 7209
    assert_allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.linalg.matrix_rank(vectors) == vectors.any(axis=0).sum() == 381


@pytest.mark.parametrize(
    ("word", "synonym"), [("awful", "terrible"), ("scared", "frightened"), ("wealthy", "rich")]
)
def test_the_embeddings_are_in_the_order_of_the_words(lexicon, vectors, word, synonym):
    """The pairs are far apart in the alphabet, so an offset in the rows would fail the test."""
    similarities = vectors @ vectors[lexicon.words.index(word)]
    assert np.sum(similarities > similarities[lexicon.words.index(synonym)]) < 10


def test_the_stored_checksum_matches_the_words(lexicon):
    with np.load(TARGET) as stored:
        assert stored["words_sha256"] == checksum(lexicon.words)


def test_8_bit_quantisation_preserves_directions():
    exact = np.random.default_rng(0).standard_normal((50, 384))
    codes = quantise(exact)
    assert (codes.dtype, abs(codes.astype(int)).max()) == (np.int8, 127)
    lengths = np.linalg.norm(codes, axis=1) * np.linalg.norm(exact, axis=1)
    assert np.all(np.sum(codes * exact, axis=1) > 0.9999 * lengths)


@pytest.mark.slow
def test_the_wheel_contains_the_data_and_their_licences(root, tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet"]
    subprocess.run([*pip, root, "--wheel-dir", tmp_path], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("ridgeless/data/word_embeddings.npz") == TARGET.read_bytes()
        assert b"Apache License" in archive.read("ridgeless/data/LICENSE")
        assert b"C.J. Hutto" in archive.read("ridgeless/data/LICENSE-VADER")
        assert b"all-MiniLM-L6-v2" in archive.read("ridgeless/data/README.md")
    assert wheel.stat().st_size < 3e6
    loads = "d.load_digits(), d.load_word_ratings(), d.load_word_embeddings()"
    script = f"from ridgeless import datasets as d; print(d.__file__, {loads})"
    wheel_script = f"import sys; sys.path.insert(0, {str(wheel)!r}); {script}"
    assert wheel.name in subprocess.check_output([sys.executable, "-c", wheel_script], text=True)


def test_ngrams_are_counted_with_a_space_at_each_end():
    features = datasets.ngram_features(["cat", "cats", "aaaa"])
    shared = (features @ features.T).toarray()
    assert features.sum(axis=1).tolist() == [3 + 2 + 1, 4 + 3 + 2, 4 + 3 + 2]
    assert shared[0, 1] == len([" ca", "cat", " cat"])
    assert features.max() == 2  # "aaa" twice


def test_random_features_depend_on_neither_the_other_rows_nor_the_later_features():
    inputs = np.random.default_rng(0).standard_normal((5, 3))
    full = datasets.random_features(inputs, 20, seed=1)
    assert_allclose(datasets.random_features(inputs[2:], 8, seed=1), full[2:, :8])
    assert not np.allclose(datasets.random_features(inputs, 20, seed=2), full)


def test_random_features_have_half_the_mean_square_of_the_inputs():
    features = datasets.random_features([[1, 2, 2]], 100_000, seed=0)
    assert features.min() == 0
    assert np.mean(features**2) == pytest.approx(3 / 2, rel=0.03)


@pytest.mark.parametrize(
    ("inputs", "p", "message"),
    [([1, 2], 3, "inputs"), ([[1, np.nan]], 3, "inputs"), ([[1, 2]], -1, "p "), ([[1]], 2.5, "p ")],
)
def test_invalid_input_raises_an_error_that_names_the_parameter(inputs, p, message):
    with pytest.raises(ValueError, match=message):
        datasets.random_features(inputs, p, seed=0)


def test_double_descent_on_the_digits():
    digits, sizes, errors = datasets.load_digits(), [10, 30, 80, 100, 120, 400, 2000], []
    pixels, signs = digits.pixels - digits.pixels.mean(axis=0), np.sign(digits.labels - 4.5)
    for seed in range(9):
        order = np.random.default_rng(seed).permutation(1797)[:600]
        X, y = datasets.random_features(pixels[order], 2000, seed=seed), signs[order]
        fits = [ridgeless.fit(X[:100, :p], y[:100]) for p in sizes]
        errors.append([np.mean((X[100:, : len(b)] @ b - y[100:]) ** 2) for b in fits])
    median = dict(zip(sizes, np.median(errors, axis=0), strict=True))
    assert (max(median, key=median.get), min(median, key=median.get)) == (100, 2000)
    assert median[100] > 100 * median[30]


def test_resampling_the_ratings_confirms_the_noise_term(word_split):
    H, ratings, targets = word_split
    noise_term = ratings.var(axis=1) @ np.mean(H**2, axis=0)
    clean = np.mean((H @ ratings.mean(axis=1) - targets) ** 2)
    rng = np.random.default_rng(0)
    labels = np.array([rng.choice(row, 400) for row in ratings])
    errors = np.mean((labels.T @ H.T - targets) ** 2, axis=1)
    assert abs(errors.mean() - (clean + noise_term)) < 3 * errors.std() / np.sqrt(400)
    assert 0.25 < noise_term < 0.5
    assert 2.45 < clean + noise_term < 2.7


def test_optimal_allocation_reduces_the_noise_term(word_split):
    H, ratings, _ = word_split
    costs = ratings.var(axis=1) * np.mean(H**2, axis=0)
    integer_cost = np.sum(costs / allocate_labels(costs, 1500))
    fractional_cost = np.sum(costs[costs > 0] / square_root_rule(costs[costs > 0], 1500))
    assert 0.56 < fractional_cost / np.sum(costs / 3) < integer_cost / np.sum(costs / 3) < 0.82


def test_amplification_alone_outperforms_estimated_variances_on_held_out_ratings(word_split):
    H, ratings, _ = word_split
    amplification, rng, scores = np.mean(H**2, axis=0), np.random.default_rng(0), []
    for _ in range(10):
        halves = np.hsplit(rng.permuted(ratings, axis=1), 2)
        estimated, held_out = (half.var(axis=1, ddof=1) * amplification for half in halves)
        scores.append(
            [np.sum(held_out / allocate_labels(c, 1500)) for c in (amplification, estimated)]
        )
    simple, fitted = np.mean(scores, axis=0)
    assert simple < 0.95 * fitted


def test_error_on_embeddings_peaks_in_n_unless_there_is_a_penalty(lexicon, vectors):
    mu, v, errors = lexicon.ratings.mean(axis=1), lexicon.ratings.var(axis=1), {}
    for seed in range(3):
        order = np.random.default_rng(10 + seed).permutation(7209)
        for n, rho in [(50, 0), (300, 0), (1000, 0), (50, 1), (300, 1), (1000, 1)]:
            train, test = order[:n], order[-1000:]
            model = ridgeless.regress(vectors[train], mu[train], ridgeless.Ridge(rho))
            errors[n, rho] = model.test_error(vectors[test], mu[test], noise_cov=v[train])
        assert errors[300, 0].total > 3 * max(errors[50, 0].total, errors[1000, 0].total)
        assert errors[50, 1].total > errors[300, 1].total > errors[1000, 1].total
        assert errors[300, 0].clean_error > 2 * errors[300, 1].total


def test_shared_stems_amplify_noise_more_than_the_spectrum_predicts(lexicon, vectors):
    features = vectors[:, vectors.any(axis=0)]
    Sigma, stems = features.T @ features / 7209, np.array([word[:4] for word in lexicon.words])
    spectrum = np.linalg.eigvalsh(Sigma)
    predicted = theory.deterministic_equivalent(spectrum, 0 * spectrum, 200, noise_var=1).variance
    rng, ratios = np.random.default_rng(1), []
    for _ in range(30):
        order = rng.permutation(7209)
        unrelated = order[np.sort(np.unique(stems[order], return_index=True)[1])]
        estimators = [np.linalg.pinv(features[rows[:200]]) for rows in (order, unrelated)]
        ratios.append([np.sum(B * (Sigma @ B)) / predicted for B in estimators])
    random_ratio, distinct_stem_ratio = np.mean(ratios, axis=0)
    assert random_ratio > 1.1
    assert distinct_stem_ratio == pytest.approx(1, abs=0.04)
