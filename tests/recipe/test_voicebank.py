"""egs/voicebank on miniature copies."""

import numpy as np
from core_helpers import ROOT, table, voice, write
from recipe_helpers import call, hiss, script, shell
from scipy.signal import resample_poly

KEYS = ["p232_001", "p257_002"]


def write_copy(root, clean, noisy, times):
    for number, key in enumerate(KEYS):
        speech = voice(1.5) + 0.01 * hiss(1.5, 7)
        for name, audio in ((clean, speech), (noisy, speech + 0.2 * hiss(1.5, number))):
            write(root / name / f"{key}.wav", resample_poly(audio, times, 1), 16000 * times)
    return root


def test_a_copy_at_16_khz_goes_through_the_stages(tmp_path):
    write_copy(tmp_path / "acme/16k", "clean", "noisy", 1)
    options = "--speech", "acme", "--work-dir", "run", "--methods", "", "--external", "copy=acme/../cp {in} {out}"
    (tmp_path / "cp").symlink_to("/bin/cp")
    shell(ROOT / "run.sh", "--egs", "voicebank", "--nj", 1, *options, cwd=tmp_path)
    text = (tmp_path / "run/exp/report/RESULTS.md").read_text()
    assert "| System | PESQ wide | PESQ narrow | CSIG | CBAK | COVL | STOI | ESTOI |" in text and "\n| copy |" in text
    assert "has 2 utterances, not 824" in text and "(published)" not in text
    assert "acme" not in text and "was aligned" not in text and text.count("\n### ") == 2


def test_the_official_folders_keep_their_rate_and_a_whole_set_gets_the_published_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "local")
    root, voicebank = write_copy(tmp_path / "DS", "clean_testset_wav", "noisy_testset_wav", 3), script("voicebank")
    monkeypatch.setattr(voicebank, "TEST_SIZE", 2)
    write(root / "clean_trainset_28spk_wav/p226_001.wav", np.ones(9) / 2)
    (root / "testset_txt").mkdir()
    for key in KEYS:
        (root / f"testset_txt/{key}.txt").write_text("Please call Stella.\r\n")
    words = "--downloads", tmp_path, "--speech", root, (data := tmp_path / "data")
    assert call(voicebank, *words) == 0
    assert table(data / "test/spk1.scp")["p257_002"] == f"{root}/clean_testset_wav/p257_002.wav"
    assert table(data / "test/text")["p232_001"] == "Please call Stella."
    assert table(data / "train/utt2spk") == {"p226_001": "p226"} and "\t3.17\t" in (data / "published.tsv").read_text()
    (root / "clean_testset_wav/p232_001.wav").unlink()
    assert call(voicebank, *words) == 1 and "no file for 1 of the 2 recordings: p232_001" in capsys.readouterr().err
