"""The recogniser's features against Kaldi's own programs, and their export for HTK."""

import subprocess
from contextlib import suppress
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from asr_helpers import write_speech
from core_helpers import contents, lmsenh, read, table, write, write_tables
from hypothesis import given, settings
from hypothesis import strategies as st

from lmsenh.asr.features import levelled
from lmsenh.asr.inputs import Speech
from lmsenh.dsp import kaldi_mfcc
from lmsenh.errors import InputError
from lmsenh.io.htk import MFCC_0_D_A_Z, read_htk, script_line, write_htk
from lmsenh.io.htk.mlf import format_mlf, parse_mlf
from lmsenh.io.kaldi.ark import write_ark
from lmsenh.io.kaldi.tables import write_table

QUICK = settings(max_examples=200, derandomize=True, deadline=None, database=None)
MFCC = "compute-mfcc-feats --use-energy=false --dither=0"


@pytest.fixture
def data(tmp_path):
    return write_speech(tmp_path / "data", ["GO <b>,", "$(ÉTÉ) 10 'EM"])


def from_kaldi(pipeline, folder):
    subprocess.run(["bash", "-o", "pipefail", "-c", f"{pipeline} ark:result"], cwd=folder, check=True)
    return dict(kaldiio.load_ark(str(folder / "result")))


def parsed(text):
    return parse_mlf("file", [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()])


def test_mfccs_and_deltas_are_kaldis(kaldi, data):
    expected = from_kaldi(f"{MFCC} scp:wav.scp ark:- | add-deltas ark:-", data)
    for key, path in table(data / "wav.scp").items():
        cepstra = kaldi_mfcc.mfcc(read(path))
        np.testing.assert_allclose(np.hstack([cepstra, kaldi_mfcc.deltas(cepstra)]), expected[key], atol=5e-3)


def test_the_export_is_what_kaldi_makes_for_htk_and_kaldi_reads_it(kaldi, data, tmp_path):
    subprocess.run([*MFCC.split(), "scp:wav.scp", "ark,scp:" + f"{data}/a,{data}/feats.scp"], cwd=data, check=True)
    assert lmsenh("export-htk", "--jobs", 1, data, tmp_path / "htk") == 0
    paths = dict(zip(table(data / "text"), (tmp_path / "htk/features.scp").read_text().split(), strict=True))
    write_table(data / "htk.scp", paths)
    found = from_kaldi("copy-feats --htk-in scp:htk.scp", data)
    centred = "apply-cmvn-sliding --center --cmn-window=9999 ark:- ark:-"
    expected = from_kaldi(f"{MFCC} --htk-compat scp:wav.scp ark:- | {centred} | add-deltas ark:-", data)
    for key in paths:
        np.testing.assert_allclose(found[key], expected[key], atol=1e-3)
    assert {"USEPOWER = T", "NUMCHANS = 23", "NUMCEPS = 12"} < {*(tmp_path / "htk/hcopy.conf").read_text().splitlines()}
    features, kind = read_htk(tmp_path / "htk/features/ann-00.mfc")
    assert kind == 11014 and np.array_equal(features, found["ann-00"])
    assert (tmp_path / "htk/words.mlf").read_text() == (
        '#!MLF!#\n"*/ann-00.lab"\nGO\n<b>,\n.\n"*/bob-01.lab"\n$(ÉTÉ)\n"10"\n\\\'EM\n.\n'
    )


def test_the_export_keeps_ids_inside_its_folder_and_spares_other_files(data, tmp_path):
    odd = write_tables(tmp_path / "odd", wav_scp=f"../x {data}/ann-00.wav\n")
    assert lmsenh("export-htk", "--jobs", 1, odd, tmp_path / "a b") == 0
    assert (tmp_path / "a b/features.scp").read_text() == f'"{tmp_path}/a b/features/%2E.%2Fx.mfc"\n'
    assert lmsenh("export-htk", "--jobs", 1, odd, data) == 1


def test_a_failed_export_leaves_the_earlier_one(data, tmp_path):
    assert lmsenh("export-htk", "--jobs", 1, data, tmp_path / "htk") == 0
    before = contents(tmp_path / "htk", "*.m[fl][cf]") | contents(tmp_path / "htk", "features.scp")
    write(data / "ann-00.wav", read(data / "bob-01.wav"))
    (data / "bob-01.wav").unlink()
    assert lmsenh("export-htk", "--jobs", 1, data, tmp_path / "htk") == 1
    assert len(before) == 4 and before == {name: (tmp_path / "htk" / name).read_bytes() for name in before}


def test_level_and_channel_count_do_not_matter_and_silence_is_finite(data):
    audio = read(data / "ann-00.wav")[:, None]
    np.testing.assert_allclose(levelled(np.tile(audio / 100, 2)), levelled(audio), atol=1e-6)
    assert np.isfinite(kaldi_mfcc.mfcc(levelled(0 * audio))).all()


def test_channels_of_opposite_polarity_do_not_cancel(data):
    audio = read(data / "ann-00.wav")[:, None]
    np.testing.assert_allclose(levelled(audio * np.float32([1, -1])), levelled(audio), atol=1e-6)


def test_an_utterance_past_the_limit_is_refused(data):
    write(data / "bob-01.wav", np.zeros(601 * 8000, np.int16), 8000)
    with pytest.raises(InputError, match="bob-01 is over the limit"):
        features_of(data)


def features_of(data, **tables):
    for name, matrix in tables.items():
        entries = [(key, matrix.astype(np.float32)) for key in ("ann-00", "bob-01")]
        write_table(data / f"{name}.scp", write_ark(data / f"{name}.ark", entries))
    return Speech.of(data, "auto").spoken["bob-01"].features()


def test_given_deltas_replace_the_computed_ones(data):
    cepstra, deltas = np.split(np.random.default_rng(0).normal(5, 1, (20, 39)), [13], axis=1)
    np.testing.assert_allclose(features_of(data, feats=cepstra)[:, 13:], kaldi_mfcc.deltas(cepstra), atol=1e-5)
    expected = np.hstack([cepstra - cepstra.mean(axis=0), deltas])
    np.testing.assert_allclose(features_of(data, deltas=deltas), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"feats": np.ones((5, 40))}, "expected 13 values"),
        ({"feats": np.full((5, 13), np.nan)}, "not finite"),
        ({"feats": np.ones((5, 13)), "deltas": np.ones((4, 26))}, "5 frames in feats.scp, but 4"),
    ],
)
def test_wrong_features_are_refused(data, tables, message):
    with pytest.raises(InputError, match=message):
        features_of(data, **tables)


def test_feats_scp_runs_no_command_and_a_cut_archive_is_named(data):
    features_of(data, feats=np.ones((5, 13)))
    (data / "feats.ark").write_bytes((data / "feats.ark").read_bytes()[:-8])
    with pytest.raises(InputError, match=r"feats\.ark: no whole"):
        features_of(data)
    write_table(data / "feats.scp", dict.fromkeys(["ann-00", "bob-01"], f"touch {data}/ran |"))
    with pytest.raises(InputError, match="ARCHIVE:OFFSET"):
        features_of(data)
    assert not (data / "ran").exists()


@QUICK
@given(st.integers(0, 11), st.integers(0, 255), st.none() | st.integers(0, 35))
def test_a_damaged_htk_file_is_read_or_refused(tmp_path_factory, place, byte, length):
    path = tmp_path_factory.getbasetemp() / "damaged.mfc"
    write_htk(path, np.ones((2, 3)), MFCC_0_D_A_Z)
    content = bytearray(path.read_bytes())
    content[place] = byte
    path.write_bytes(content[:length])
    with suppress(InputError):
        assert read_htk(path)[0].tolist() == [[1, 1, 1]] * 2


WORDS = st.text("a1.\\\"'/é-#!%*", min_size=1, max_size=5) | st.sampled_from(["#!MLF!#", '"a.lab"', "///"])


@QUICK
@given(st.dictionaries(WORDS, st.lists(WORDS, max_size=4), max_size=3))
def test_any_transcript_reads_back_from_an_mlf(texts):
    assert parsed(format_mlf(texts)) == texts


@QUICK
@given(st.text("a07. \n\\\"'/", max_size=20))
def test_any_entry_is_read_or_refused(text):
    with suppress(InputError):
        assert "u" in parsed(f'#!MLF!#\n"*/u.lab"\n{text}\n.')


def test_the_forms_that_htk_writes():
    text = """#!MLF!#
        "/a b/u.1.rec"
        0 100 "'EM" -3.5 aux
        100 \\303\\251t\\303\\251
        two -1e3
        ///
        other
        .
        #!MLF!#
        "*v.lab"
        ."""
    assert parsed(text) == {"u.1": ["'EM", "été", "two"], "v": []}


def test_levels_and_alternatives_are_read_as_hresults_reads_them(caplog):
    body = 'f four\nao\n/// 0\n0 1 ///\n"///"\nother'
    assert parsed(f'#!MLF!#\n"*/u.lab"\n{body}\n.') == {"u": ["f", "ao", "///", "///"]}
    assert "line 3: as in HResults, only the first label" in caplog.text
    assert format_mlf({"u": ["///"]}).splitlines()[2] == "/// 0"


@pytest.mark.parametrize(
    ("folder", "line"),
    [("/snr=5", "f/u.mfc=/snr=5/f/u.mfc"), ("/a\\b", "/a\\b/f/u.mfc"), ('/a "b"', "'/a \"b\"/f/u.mfc'")],
)
def test_a_script_line_is_what_htk_reads(folder, line):
    assert script_line(Path(folder), "f/u.mfc") == f"{line}\n"


@pytest.mark.parametrize("folder", ["a[1]", "a 'b\"", "a" * 250])
def test_a_path_that_htk_cannot_read_is_refused_before_any_work(data, tmp_path, capsys, folder):
    assert lmsenh("export-htk", "--jobs", 1, data, tmp_path / folder) == 1
    assert "HTK cannot read" in capsys.readouterr().err and not (tmp_path / folder / "features").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a", "cut short"),
        ("'EM\n.", "line 3: .* leading quote"),
        ("10\n.", "line 3: .* number"),
        ('a\n"*/v.lab"\n.', "line 4: a new entry"),
        ('.\n"x/u.lab"\n.', "line 4: a second entry for u"),
        ('.\n"*" -> "labels"', "line 4: expected a quoted name"),
    ],
)
def test_a_broken_mlf_is_named(body, message):
    with pytest.raises(InputError, match=message):
        parsed(f'#!MLF!#\n"*/u.lab"\n{body}')
