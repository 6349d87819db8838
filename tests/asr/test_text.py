"""Normalising text, and `lmsenh wer` with it."""

import doctest

import pytest
from core_helpers import lmsenh
from hypothesis import given, settings
from hypothesis import strategies as st

from lmsenh.asr import text
from lmsenh.asr.text import Normalisation, is_written


def test_the_docstrings_hold():
    assert doctest.testmod(text) == (0, 2)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "units"),
    [
        ("MISTER GREY HASN'T PAID THE TWENTY TWO DOLLARS", " Mr. Gray hasn\u2019t, um, paid the $22.", 7),
        ("IT IS THE ONE AT FIVE", "It's the one [music] at 5.", 6),
        ("um zehn uhr in der straße", "Um zehn Uhr, in der STRASSE!", 6),
        ("e\u0301te\u0301 <unk> chaud", "« Été chaud »", 2),
        ("我们 用 python 写", "我们用Python写。", 5),
        ("मैं ठीक हूँ", "मैं ठीक हूँ।", 3),
    ],
)
def test_two_ways_to_write_a_sentence_are_alike(reference, hypothesis, units):
    normalised = Normalisation.choose([reference], "auto")
    assert normalised(reference) == normalised(hypothesis) and len(normalised(reference)) == units


def test_different_words_stay_different():
    normalised = Normalisation.choose(["schon da"], "auto")
    assert normalised("schon") != normalised("schön") and normalised("हूँ") != normalised("ह")


def test_keywords_keep_their_places():
    assert Normalisation("english", keeps_places=True)("BIN AT O TWO NOW") == ["bin", "at", "0", "2", "now"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text() | st.text("0123456789 .,$%-'one twy"), st.sampled_from(text.NORMALISERS))
def test_any_text_gives_words(sentence, normaliser):
    assert all(word.split() == [word] for word in Normalisation.choose([sentence], normaliser, "en")(sentence))


def test_a_corpus_s_own_spellings_are_not_written_text():
    assert not is_written(["MR. SMITH ,COMMA <unk> U. S.", "IT'S"]) and not is_written(["bin blue at f two now"])
    assert is_written(["Hello there"]) and is_written(["hello, there"])


@pytest.fixture
def wer(tmp_path, capsys):
    def run(*texts, options=()):
        for number, content in enumerate(texts):
            (tmp_path / str(number)).write_text(content)
        assert lmsenh("wer", *options, *(tmp_path / str(number) for number in range(len(texts)))) == 0
        return capsys.readouterr().out

    return run


def test_wer_normalises_only_when_asked(wer):
    texts = "a THE TWO OF US\n", "a The 2 of us.\n"
    assert wer(*texts).startswith("%WER 100.00")
    assert wer(*texts, options=["--normaliser", "basic"]).startswith("%WER 25.00")
    output = wer(*texts, options=["--normalise"])
    assert output.startswith("%WER 0.00") and "Whisper's English normaliser" in output


def test_wer_counts_characters_where_there_are_no_spaces(wer):
    output = wer("a 今天天气很好\n", "a 今天天气不好\n")
    assert "[ 1 / 6," in output and "each character counts as a word" in output
    assert "[ 1 / 3," in wer("a 今天 天气 很好\n", "a 今天 天气 不好\n")  # as compute-wer does
    assert "[ 1 / 1," in wer("a 今天天气很好\n", "a 今天天气不好\n", options=["--unit", "words"])
    assert "[ 1 / 5," in wer("a ab cde\n", "a abcdx\n", options=["--unit", "characters"])


def test_wer_compares_two_systems_by_utterance(wer):
    right, wrong, once = ("".join(f"u{n} a {'x' if n < errors else 'b'}\n" for n in range(20)) for errors in (0, 20, 1))
    assert "Second - first: -50.00, 95% interval -50.00 to -50.00: the second is better" in wer(right, wrong, right)
    assert "the second is worse" in wer(right, once, wrong) and "not settled" in wer(right, right, once)
