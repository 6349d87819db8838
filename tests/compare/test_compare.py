"""`lmsenh compare` on a folder, with a recogniser whose errors follow from the audio."""

import csv
import json

import numpy as np
import pytest
from core_helpers import ROOT, lmsenh, read, snr, table, voice, write, write_tables

from lmsenh.io.kaldi.datadir import read_data
from lmsenh.runtime import extras

# It hears more words the quieter the first pause is, and loses one if too little is left.
LISTENER = """\
echo >>"${0%/*}/calls"
od -An -v -td2 -w2 -j44 -N1600 "$1" | awk '{ sum += $1 * $1 } END { level = sqrt(sum / NR)
  print (level > 315 ? "The" : level > 200 ? "The two," : level > 100 ? "The 2 of us!" : "The two of") }'
"""


def write_folder(folder, count, seed=0):
    for number in range(count):
        hiss = np.random.default_rng(seed + number).normal(0, 0.01, 16000)
        write(folder / f"take {number}.wav", voice() + hiss - hiss.mean())
        (folder / f"take {number}.txt").write_bytes(b"\xef\xbb\xbfThe two\r\nof us.\r\n")
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("JOB's café")
    write_folder(home / "calls 2024", 10)
    write_folder(home / "dev", 2, seed=50)
    write(home / "silence.wav", np.zeros(16000))
    (home / "listen.sh").write_text(LISTENER)
    return home


def compare(home, *words, data="calls 2024", out="out"):
    listener = f'command:bash "{home}/listen.sh" {{in}}'
    return lmsenh("compare", "--jobs", 1, "--recogniser", listener, *words, home / data, home / out)


def mute(home):
    """An enhancer that leaves nothing, so that the strength alone sets the level."""
    return f'mute=cp "{home}/silence.wav" {{out}} # {{in}}'


def tuned(home, *words):
    options = ["--external", mute(home), "--dev", home / "dev", "--strengths", "0 0.2 0.6 1", "--measures", "dnsmos"]
    return compare(home, *options, *words)


def results(out):
    with (out / "exp/report/results.csv").open() as file:
        return {(row["method"], row["measure"]): row for row in csv.DictReader(file) if row["condition"] == "average"}


def calls(home):
    return len((home / "calls").read_text())


@pytest.fixture(autouse=True, scope="module")
def quick_dnsmos():
    """The network has a test of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "lmsenh.measures.dnsmos._ratings", lambda raw: [3 - 100 * np.frombuffer(raw, "f")[:800].std()] * 3
        )
        yield


@pytest.fixture(scope="module")
def out(home):
    assert tuned(home) == 0
    return home / "out"


def test_each_system_is_paired_with_the_input_and_the_verdict_is_plain(home, out):
    rows = results(out)
    assert [float(rows[name, "wer"]["value"]) for name in ("unprocessed", "mute", "mute-tuned")] == [75, 25, 0]
    assert float(rows["mute", "wer"]["difference_high"]) == -50 and float(rows["mute", "dnsmos"]["difference"]) > 0
    text = (out / "exp/report/RESULTS.md").read_text()
    assert (
        "Verdict by WER: enhancement helps, and mute-tuned scores best. That is mute with --set strength=0.6." in text
    )
    assert "Better than unprocessed (75.0%): mute (25.0%), mute-tuned (0.0%)." in text
    assert "Whisper's English normaliser" in text and "the command bash listen.sh" in text
    assert "clean-condition" not in text and home.name not in text
    assert "Verdict by WER: enhancement helps" in (out / "exp/report/index.html").read_text()
    assert set(table(out / "exp/scores/mute-tuned/test.clean.audio.txt").values()) == {"The 2 of us!"}


def test_the_tuned_audio_is_that_of_the_chosen_strength(home, out, tmp_path):
    choice = json.loads((out / "exp/tuning/mute/strength.json").read_text())
    assert [trial["wer"] for trial in choice["trials"]] == [75, 50, 0, 25]
    assert lmsenh("enhance", "--outside", mute(home)[5:], home / "dev", tmp_path, "--set", "strength=0.6") == 0
    assert snr(read(tmp_path / "take 0.wav"), read(table(out / "exp/enhanced/mute-tuned/dev/wav.scp")["take_0"])) > 60


def test_it_resumes_and_a_corrected_transcript_costs_no_recognition(home, out, capsys):
    before, transcript = calls(home), home / "calls 2024/take 3.txt"
    original = transcript.read_bytes()
    transcript.write_text("The 2 of them", "utf-16")
    assert tuned(home) == 0
    transcript.write_bytes(original)
    assert calls(home) == before and float(results(out)["mute-tuned", "wer"]["value"]) == 2.5
    assert "Verdict by WER" in capsys.readouterr().out
    assert lmsenh("report", "--summary", "--methods", "mute", out) == 0


def test_harm_is_called_harm(home, tmp_path, capsys):
    (home / "picky.sh").write_text(LISTENER.replace('315 ? "The"', '315 ? "The two of us"'))
    words = "--external", mute(home), "--external", "copy=cp {in} {out}", "--measures", "dnsmos"
    assert compare(home, *words, "--recogniser", f'command:bash "{home}/picky.sh" {{in}}', out=tmp_path) == 0
    assert (
        "Verdict by WER: no system is shown to beat the unprocessed audio. Worse than unprocessed (0.0%): "
        "mute (25.0%). No settled difference from unprocessed (0.0%): copy (0.0%)."
    ) in capsys.readouterr().out


def test_a_model_directory_and_a_data_directory_with_references_under_a_launcher(home, tmp_path):
    clean, noisy = write(tmp_path / "clean.wav", voice()), home / "dev/take 0.wav"
    tables = {"wav_scp": f"a {noisy}\n", "spk1_scp": f"a {clean}\n", "text": "a THE TWO OF US\n"}
    data = write_tables(tmp_path / "data", **tables, utt2condition="a car\n", feats_scp="a gone.ark:2\n")
    words = "--methods", f"{ROOT}/tests/stored/v1/vts:strength=0.5", "--measures", "seg_snr"
    assert compare(home, *words, "--cmd", "run.py", data=data, out=tmp_path / "out") == 0
    assert {*results(tmp_path / "out")} >= {("vts-strength0.5", "wer"), ("vts-strength0.5", "seg_snr")}
    assert (tmp_path / "out/exp/enhanced/vts-strength0.5/test/log/enhance.1.log").exists()


def test_without_transcripts_quality_is_judged_alone_even_inside_the_folder(tmp_path, capsys):
    write(tmp_path / "a.flac", voice())
    for _ in range(2):
        assert lmsenh("compare", "--jobs", 1, tmp_path, tmp_path / "out") == 0  # with the built-in model
        assert {measure for _, measure in results(tmp_path / "out")} == {"dnsmos", "dnsmos_sig", "dnsmos_bak"}
        assert {system for system, _ in results(tmp_path / "out")} == {"unprocessed", "lms"}
        assert list(read_data(tmp_path / "out/data/test").tables["wav.scp"]) == ["a"]
    assert "Nothing was recognised" in capsys.readouterr().out


def test_recordings_without_a_transcript_are_left_out_and_named(home, tmp_path, caplog):
    (write_folder(tmp_path / "in", 3) / "take 1.txt").unlink()
    assert compare(home, "--methods", "wiener", data=tmp_path / "in", out=tmp_path / "out") == 0
    assert "1 of the 3 test recordings have no transcript" in (tmp_path / "out/exp/report/RESULTS.md").read_text()
    assert results(tmp_path / "out")["wiener", "wer"]["utterances"] == "2" and "left out: take_1" in caplog.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--methods", "lsm"], "lsm is neither a model directory nor one of lms"),
        (["--set", "gain=2"], "none of the methods has a setting gain"),
        (["--preset", "loud"], "none of the methods has a preset loud"),
        (["--external", "../up=cp {in} {out}"], "a system's name holds letters"),
        (["--external", "wiener=cp {in} {out}"], "with a name of its own"),
        (["--enhanced", "wiener=."], "with a name of its own"),
        (["--enhanced", "theirs=absent"], "absent: no such file or directory"),
        (["--recogniser", "whisper"], "the recognisers are kaldi, pocketsphinx, hf:"),
        (["--recogniser", "kaldi"], "needs --train-asr"),
        (["--recogniser", "hf:"], "needs a model or a command after the colon"),
        (["--recogniser", "hf:./absent"], "is neither a folder nor a name"),
        (["--recogniser", "command:whisper"], "must hold {in}"),
        (["--baseline", "klt"], "--baseline klt is not one of the systems"),
        (["--measures", "stoi"], "STOI needs clean references"),
        (["--measures", "mos"], "unknown measure mos"),
    ],
)
def test_a_mistake_is_named_before_any_enhancement(home, tmp_path, capsys, words, message):
    assert compare(home, "--methods", "wiener", *words, data="dev", out=tmp_path) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "exp/enhanced").exists()


def test_the_user_s_files_are_safe_and_the_test_set_is_not_tuned_on(home, tmp_path, capsys):
    (tmp_path / "thesis.tex").touch()
    for words, out, message in (
        ([], tmp_path, "holds files that lmsenh did not write"),
        ([], home, "holds the input"),
        (["--dev", home / "dev"], tmp_path / "new", "--dev is DATA itself"),
    ):
        assert compare(home, "--methods", "wiener", *words, data="dev", out=out) == 1
        assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_recogniser_that_fails_is_quoted(home, tmp_path, capsys):
    words = "--methods", "wiener", "--recogniser", "command:echo no licence >&2; false {in}"
    assert compare(home, *words, data="dev", out=tmp_path) == 1
    assert "failed with status 1: no licence" in capsys.readouterr().err


def test_without_the_default_recogniser_the_measures_are_compared(home, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "pocketsphinx")
    monkeypatch.setattr(extras, "_LAST_PYTHON", {"pocketsphinx": (3, 10)})
    assert lmsenh("compare", "--jobs", 1, "--methods", "wiener", home / "dev", tmp_path) == 0
    output = capsys.readouterr().out
    assert "Nothing was recognised" in output and "`pip install pocketsphinx`" in output


def test_a_missing_extra_is_named(home, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name not in ("transformers", "speechmos"))
    for recogniser, extra in (("hf:openai/whisper-tiny", "hf"), ("none", "compare")):
        assert compare(home, "--methods", "wiener", "--recogniser", recogniser, data="dev", out=tmp_path) == 1
        assert f'pip install "lmsenh[{extra}]"' in capsys.readouterr().err
