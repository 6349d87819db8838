"""Stages 5 and 6 with PocketSphinx."""

import json

import pocketsphinx
import pytest
from asr_helpers import error_rate, rows, run_step, write_language, write_speech
from core_helpers import lmsenh, table, write_tables

from lmsenh.asr.inputs import Speech
from lmsenh.asr.language import Language
from lmsenh.asr.sphinx import PocketSphinx, has_open_vocabulary, language_files
from lmsenh.errors import InputError
from lmsenh.recipe import grid


def data_dir(folder, paths, texts):
    return write_tables(
        folder,
        wav_scp="".join(f"{path.stem} {path}\n" for path in paths),
        text="".join(f"{path.stem} {text}\n" for path, text in zip(paths, texts, strict=True)),
    )


def score(train, language, test, folder, *options):
    run_step("train", "--recogniser", "pocketsphinx", train, language, folder / "model")
    run_step("score", *options, folder / "model", folder / "no dev is needed", test, folder / "out")
    return folder / "out/test.clean.audio.csv"


@pytest.fixture
def grid_sets(test_data, tmp_path):
    paths = sorted((test_data / "grid").rglob("*.flac"))[::8]
    texts = [grid.sentence(path.stem[-6:]) for path in paths]
    grid.write_language(tmp_path / "local")
    return data_dir(tmp_path / "train", paths[6:], texts[6:]), data_dir(tmp_path / "test", paths[:6], texts[:6])


def test_a_fixed_grammar(grid_sets, tmp_path):
    result = score(grid_sets[0], tmp_path / "local", grid_sets[1], tmp_path, "--keywords", "4,5")
    assert {len(text.split()) for text in table(result.with_suffix(".txt")).values()} == {6}
    assert sum(int(row["keywords_right"]) for row in rows(result)) >= 8
    facts = json.loads(result.with_suffix(".json").read_text())
    assert facts["recogniser"].startswith("PocketSphinx") and "fixed grammar" in facts["recogniser"]
    assert facts["keyword_chance"] == (100 / 25 + 100 / 10) / 2


def test_a_bigram_from_a_small_vocabulary(grid_sets, tmp_path):
    (tmp_path / "local/grammar.txt").unlink()
    result = score(grid_sets[0], tmp_path / "local", grid_sets[1], tmp_path)
    assert error_rate(result) < 35 and "bigram" in result.with_suffix(".json").read_text()


def test_an_utterance_is_heard_alike_whatever_came_before_it(grid_sets, tmp_path, monkeypatch):
    scores = []

    class Watched(pocketsphinx.Decoder):
        def end_utt(self):
            super().end_utt()
            scores.append([word.ascore for word in self.seg()])

    assert lmsenh("train-asr", "--recogniser", "pocketsphinx", grid_sets[0], tmp_path / "local", tmp_path / "m") == 0
    monkeypatch.setattr(pocketsphinx, "Decoder", Watched)
    recogniser = PocketSphinx({"folder": tmp_path / "m", "beam": None, "max_active": None})
    spoken = list(Speech(grid_sets[1], "audio").spoken.values())
    for one in [*spoken, *reversed(spoken)]:
        recogniser.recognise(one)
    assert scores == scores[::-1] and all(scores)


def test_general_english_for_an_open_vocabulary(test_data, tmp_path):
    listing = sorted((test_data / "LibriSpeech").rglob("*.trans.txt"))[0]
    texts = table(listing)
    path = min(listing.parent.glob("*.flac"), key=lambda path: path.stat().st_size)
    data = data_dir(tmp_path / "data", [path], [texts[path.stem]])
    result = score(data, tmp_path / "no lexicon is needed", data, tmp_path)
    assert error_rate(result) < 60 and "general English" in result.with_suffix(".json").read_text()


def test_features_and_multi_condition_training_are_refused(tmp_path):
    data = write_speech(tmp_path / "data", ["GO BIG"] * 2)
    run_step("train", "--recogniser", "pocketsphinx", data, write_language(tmp_path / "local"), tmp_path / "model")
    for options in (["--input", "feats"], ["--training", "multi"]):
        run_step("score", *options, tmp_path / "model", data, data, tmp_path / "out", error="need Kaldi")


def test_pronunciations_come_from_the_recipe_where_its_phones_are_english():
    lexicon = {"ZED": [("Z", "EH1", "D")], "GO": [("g", "o")]}
    assert language_files(Language(lexicon, [["ZED", "GO"]], ""))["sphinx.dict"] == "w0 Z EH D\nw1 G OW\n"
    with pytest.raises(InputError, match="XQZV"):
        language_files(Language({"XQZV": [("o",)]}, [["XQZV"]], ""))


def test_a_vocabulary_is_open_when_many_words_come_once():
    assert has_open_vocabulary([["a", "b", "c"], ["a", "d"]] * 3)
    assert not has_open_vocabulary([["a"] * n for n in range(9)] + [["c"]])
