"""Lexicons, grammars, ARPA files and the estimated bigram."""

import gzip
import math
from contextlib import suppress
from functools import partial

import pytest
from core_helpers import write_tables
from hypothesis import given, settings
from hypothesis import strategies as st

from lmsenh.asr import ngrams
from lmsenh.asr.english import interpolate
from lmsenh.asr.kaldi import lang as kaldi_lang
from lmsenh.asr.language import load_language, read_lexicon
from lmsenh.errors import InputError

QUICK = settings(max_examples=100, derandomize=True, deadline=None, database=None)
ARPA = """A comment.
\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99 <s> -0.3
-0.5 </s>
-0.4\tA\t-0.2
-0.6 B

\\2-grams:
-0.1 <s> A
-0.2 A B

\\end\\
"""
CORPORA = st.lists(st.lists(st.sampled_from("ABCDX"), max_size=5), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("language") / "file"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


@QUICK
@given(CORPORA)
def test_every_history_of_the_bigram_sums_to_one(sentences):
    model = ngrams.estimate_bigram(sentences, "ABCD")
    for first in ["<s>", *"ABCD"]:
        logs = [model.get((first, word), [model[first,][1] + model[word,][0]])[0] for word in [*"ABCD", "</s>"]]
        assert sum(10**value for value in logs) == pytest.approx(1)


def test_kneser_ney_by_hand():
    model = ngrams.estimate_bigram([["A", "B"], ["A"]], "AB")  # three pairs come once, and <s> A twice
    discount = 4 / 7
    assert model["</s>",][0] == pytest.approx(math.log10(2 / 4))
    assert model["A", "B"][0] == pytest.approx(math.log10((1 - discount) / 2 + discount * 1 / 4))


@QUICK
@given(CORPORA)
def test_an_arpa_file_reads_back(saved, sentences):
    model = ngrams.estimate_bigram(sentences, "ABCD")
    again = ngrams.read_arpa(saved(ngrams.format_arpa(model)))
    assert again == {words: pytest.approx(entry, abs=1e-6) for words, entry in model.items()}


def test_an_arpa_file_from_windows(saved):
    model = ngrams.read_arpa(saved("\ufeff" + ARPA.replace("\n", " \r\n")))
    assert len(model) == 6 and model["A",] == (-0.4, -0.2) and model["A", "B"] == (-0.2, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "not a whole ARPA"),
        ("\\2-grams:\n-0.1 <s> A\n-0.2 A B", "", "no .2-grams: line"),
        ("ngram 1=4", "ngram 1=3", "says 3 1-grams, but it has 4"),
        ("-0.6 B", "-0,6 B", "line 10"),
        ("-0.6 B", "nan B", "line 10"),
        ("</s>", "END", "must include"),
    ],
)
def test_a_broken_arpa_file_is_named(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        ngrams.read_arpa(saved(ARPA.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "lost", "messages"),
    [
        ("ngram 2=2", "ngram 2=9", [], ["says 9 2-grams, but it has 2"]),
        ("-0.2 A B", "-0.1 <s> A", ["A B"], ["says 2 2-grams, but it has 1"]),
        ("-0.6 B\n", "", ["B", "A B"], ["says 4 1-grams, but it has 3", "1 n-gram(s), such as 'A B', are left out"]),
        ("-0.2 A B", "-0.2 C B", ["A B"], ["such as 'C B'"]),
    ],
)
def test_an_arpa_file_with_gaps_is_read_and_they_are_told(saved, caplog, old, new, lost, messages):
    whole = ngrams.read_arpa(saved(ARPA))
    assert not caplog.messages
    model = ngrams.read_arpa(saved(ARPA.replace(old, new)))
    assert model == {words: entry for words, entry in whole.items() if " ".join(words) not in lost}
    assert all(part in message for part, message in zip(messages, caplog.messages, strict=True))


def test_an_arpa_file_that_is_cut_short_anywhere_is_refused(saved):
    for length in range(len(ARPA) - 1):
        with pytest.raises(InputError):
            ngrams.read_arpa(saved(ARPA[:length]))


@QUICK
@given(st.integers(0, len(ARPA)), st.integers(0, 9), st.text("\\-0129.einfa:= \n<s>A", max_size=6))
def test_a_damaged_arpa_file_is_read_or_refused(saved, place, cut, text):
    with suppress(InputError):
        model = ngrams.read_arpa(saved(ARPA[:place] + text + ARPA[place + cut :]))
        assert ngrams.read_arpa(saved(ngrams.format_arpa(model))).keys() == model.keys()


def test_cmudicts_conventions(saved):
    text = ";;; comment\r\nA  AH\r\nA(2)\tEY # the letter\r\nA AH\r\n#HASH HH\r\n(1) W\r\n<s> SIL"
    assert read_lexicon(saved(text)) == {"A": [("AH",), ("EY",)], "#HASH": [("HH",)], "(1)": [("W",)]}


@QUICK
@given(st.text("AB(2)#;.0 \t\n\r\x0b\x85\u2028<s>", max_size=30))
def test_any_text_is_a_lexicon_or_is_refused(saved, text):
    with suppress(InputError):
        lexicon = read_lexicon(saved(text))
        assert all(word.split() == [word] and variants and all(variants) for word, variants in lexicon.items())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lexicon.txt": "a AH\nb B\n"}, "letter case"),
        ({"lexicon.txt": "A AH\nB\n"}, "line 2: 'B' has no phones"),
        ({"lexicon.txt": "A 1.0 AH\n"}, "probability"),
        ({"grammar.txt": "A B\nC\n"}, "line 2: 'C' is not in the lexicon"),
        ({"grammar.txt": "A\n", "lm.arpa": ARPA}, "keep one"),
        ({"lm.arpa": ARPA, "lm.arpa.gz": gzip.compress(ARPA.encode())}, "keep one"),
        ({"lm.arpa.gz": ARPA}, "lm.arpa.gz: not a whole gzip file"),
        ({"lm.arpa.gz": gzip.compress(ARPA.encode())[:50]}, "lm.arpa.gz: not a whole gzip file"),
        ({"lm.arpa": ARPA.replace("A", "a").replace("B", "b")}, "letter case"),
    ],
)
def test_a_language_that_cannot_work_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_language(write_tables(tmp_path, **{"lexicon.txt": "A AH\nB B IY\n"} | files), [["A", "B"]])


def test_a_compressed_arpa_file_gives_the_same_language(tmp_path):
    plain, packed = (
        load_language(write_tables(tmp_path / name, **{"lexicon.txt": "A AH\nB B IY\n", name: content}), [["A"]])
        for name, content in [("lm.arpa", ARPA), ("lm.arpa.gz", gzip.compress(ARPA.encode()))]
    )
    assert packed == plain and packed.description == "given 2-gram of 2 words"


def test_homophones_and_prefixes_get_marks_and_unused_words_are_dropped(tmp_path):
    write_tables(tmp_path, **{"lexicon.txt": "TO T UW\nTWO T UW\nTEA T\n<unk> N\nUNUSED Z\n"})
    files = kaldi_lang.lang_files(load_language(tmp_path, [["TO", "TWO", "TEA", "<unk>"]]))
    assert files["words.txt"].split()[::2] == ["<eps>", "<<unk>>", "<unk>", "TEA", "TO", "TWO", "#0", "<s>", "</s>"]
    assert files["disambig.int"].split() == ["6", "7", "8"]


@pytest.mark.parametrize("pairs", [1, 6, 100])
def test_an_interpolated_bigram_sums_to_one_and_keeps_the_mixtures_likely_pairs(pairs):
    words = list("abcdef")
    own, other = (ngrams.estimate_bigram(texts, words) for texts in (["abab", "abc"], ["fefe", "fed", "af"]))

    def probability(model, second, first=None):
        if first is None or (first, second) in model:
            return 10 ** model[(first, second) if first else (second,)][0]
        return 10 ** (model[first,][1] + model[second,][0])

    mixed = interpolate(partial(probability, other), own, 0.25, pairs)
    kept = [entry for entry in mixed if len(entry) == 2]
    assert 0 < len(kept) <= pairs and (pairs < 100 or {("a", "b"), ("f", "e")} <= set(kept))
    for first in [ngrams.START, *words]:
        assert sum(probability(mixed, second, first) for second in [*words, ngrams.END]) == pytest.approx(1)
    for first, second in kept:
        expected = 0.25 * probability(own, second, first) + 0.75 * probability(other, second, first)
        assert probability(mixed, second, first) == pytest.approx(expected)
