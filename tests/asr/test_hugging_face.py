"""hf:NAME with openai/whisper-tiny, and hf:DIR with a tiny CTC model whose weights are random."""

import json
import os

import numpy as np
import pytest
from asr_helpers import error_rate
from core_helpers import lmsenh, read, table, voice, write, write_tables

WHISPER = "openai/whisper-tiny"


def recognise(spec, data, *options):
    assert lmsenh("train-asr", "--recogniser", spec, "unused", "unused", data.parent / "model") == 0
    return lmsenh("score", "--jobs", 1, *options, data.parent / "model", "", data, data.parent / "scores")


def test_whisper_hears_a_long_recording_to_its_end(need, test_data, tmp_path):
    need(module="transformers")
    is_cached = need(module="huggingface_hub").try_to_load_from_cache(WHISPER, "model.safetensors")
    if not is_cached and os.environ.get("CI") != "true":
        pytest.skip(f"{WHISPER} is not downloaded")
    listing = sorted((test_data / "LibriSpeech").rglob("*.trans.txt"))[0]
    paths = sorted(listing.parent.glob("*.flac"), key=lambda path: path.stat().st_size)[:2]
    (first, second), texts = map(read, paths), [table(listing)[path.stem] for path in paths]
    long = write(tmp_path / "long.wav", np.concatenate([first, np.zeros(30 * 16000 - len(first)), second]))
    data = write_tables(
        tmp_path / "data", wav_scp=f"a {paths[0]}\nb {long}\n", text=f"a {texts[0]}\nb {' '.join(texts)}\n"
    )
    assert recognise(f"hf:{WHISPER}", data, "--language", "en") == 0
    assert error_rate(tmp_path / "scores/test.clean.audio.csv") < 25
    facts = json.loads((tmp_path / "scores/test.clean.audio.json").read_text())
    assert facts["recogniser"].startswith(WHISPER) and "English normaliser" in facts["normalisation"]
    assert recognise(f"hf:{WHISPER}", data, "--language", "elvish") == 1


def test_a_ctc_model_in_a_folder_takes_audio_of_any_length(need, tmp_path, capsys):
    transformers, folder = need(module="transformers"), tmp_path / "my model"
    (tmp_path / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(["<pad>", "<unk>", *"|AB"])}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"))
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.set_seed(0)
    transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(vocab_size=5, **sizes, conv_dim=[4] * 7)).save_pretrained(
        folder
    )
    for name, audio in (("blip", voice()[:100]), ("short", np.tile(voice(), 10)), ("long", np.tile(voice(), 70))):
        write(tmp_path / f"data/{name}.wav", audio)
        (tmp_path / f"data/{name}.txt").write_text("A B")
    assert recognise(f"hf:{folder}", tmp_path / "data") == 0
    heard = table(tmp_path / "scores/test.clean.audio.txt")
    assert len(heard["long"]) / len(heard["short"]) == pytest.approx(7, rel=0.15)

    (folder / "config.json").write_text("{}")
    assert lmsenh("score", tmp_path / "model", "", tmp_path / "data", tmp_path / "scores") == 1
    assert "config.json has changed" in capsys.readouterr().err
