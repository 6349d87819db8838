"""Both directions, held against lhotse itself."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import lmsenh
from lmsenh.cli import main
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import read_data

STEP = 2**-15  # of 16-bit audio


@pytest.fixture(scope="module")
def lhotse(need):
    return need(module="lhotse")


@pytest.fixture
def meeting(lhotse, tmp_path):
    """Manifests of one recording whose channels 0 and 1 are in one file and channel 2 in another."""
    samples = np.random.default_rng(0).normal(0, 0.1, (24000, 3))
    sources = []
    for name, channels in ("near.wav", [0, 1]), ("far.flac", [2]):
        soundfile.write(tmp_path / name, samples[:, channels], 8000, "PCM_16")
        sources.append(lhotse.AudioSource("file", channels, str(tmp_path / name)))
    recordings = lhotse.RecordingSet.from_recordings([lhotse.Recording("m", sources, 8000, 24000, 3.0)])
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(f"s-{index}", "m", 0.3 * index, 1.234, channel, text=f"word {index}", speaker="s")
        for index, channel in enumerate([0, 1, 2, [0, 1], [0, 1, 2]])
    )
    (tmp_path / "set").mkdir()
    recordings.to_file(tmp_path / "set/recordings.jsonl.gz")
    supervisions.to_file(tmp_path / "set/supervisions.jsonl.gz")
    return tmp_path / "set"


def cuts_in(lhotse, folder):
    pair = [lhotse.load_manifest(next(folder.glob(f"*{kind}*"))) for kind in ("recordings", "supervisions")]
    lhotse.validate_recordings_and_supervisions(*pair)
    return lhotse.CutSet.from_manifests(*pair).trim_to_supervisions(keep_overlapping=False).to_eager()


def assert_same(path, cuts):
    data = read_data(path)
    assert [utterance.key for utterance in data.utterances] == sorted(cuts.ids)
    for cut in cuts:
        np.testing.assert_allclose(read_audio(data.source(cut.id))[0], cut.load_audio().T, atol=STEP)
        assert data.tables["text"][cut.id] == " ".join(supervision.text for supervision in cut.supervisions)


def test_segments_and_channels_are_read_as_lhotse_reads_them(lhotse, meeting, tmp_path):
    cuts = cuts_in(lhotse, meeting)
    assert_same(meeting, cuts)
    cuts.to_file(tmp_path / "cuts.jsonl.gz")
    assert_same(tmp_path / "cuts.jsonl.gz", cuts)
    assert main(["import-lhotse", str(meeting), str(tmp_path / "imported")]) == 0
    assert_same(tmp_path / "imported", cuts)


def test_exported_segments_load_in_lhotse_and_other_manifests_are_kept(lhotse, meeting, tmp_path):
    for _ in range(2):
        assert main(["export-lhotse", str(meeting), str(tmp_path / "out")]) == 0
    assert_same(meeting, cuts_in(lhotse, tmp_path / "out"))
    before = (meeting / "recordings.jsonl.gz").read_bytes()
    assert main(["export-lhotse", str(tmp_path / "out"), str(meeting)]) == 1
    assert (meeting / "recordings.jsonl.gz").read_bytes() == before


def test_what_only_lhotse_reads_is_imported(lhotse, meeting, tmp_path):
    first, second, *_ = cuts_in(lhotse, meeting)
    cuts = lhotse.CutSet.from_cuts([first.mix(second, offset_other_by=0.5).with_id("mixed"), second.perturb_volume(8)])
    cuts.to_file(tmp_path / "cuts.jsonl.gz")
    with pytest.raises(lmsenh.InputError, match=r"MixedCut.*import-lhotse"):
        read_data(tmp_path / "cuts.jsonl.gz")
    assert main(["import-lhotse", str(tmp_path / "cuts.jsonl.gz"), str(tmp_path / "imported")]) == 0
    assert_same(tmp_path / "imported", cuts)


def test_an_enhancer_applies_to_a_cutset(lhotse, meeting, tmp_path):
    from lmsenh.cutset import enhance_cuts

    cuts, enhancer = cuts_in(lhotse, meeting), lmsenh.load("logmmse")
    cuts = lhotse.CutSet.from_cuts([replace(cuts[0], id="../a.b", custom={"snr": 5}), cuts[1].pad(2.0), cuts[3]])
    enhanced = enhance_cuts(enhancer, cuts, tmp_path / "out")
    lhotse.validate(enhanced, read_data=True)
    assert enhanced[0].snr == 5
    for before, after in zip(cuts, enhanced, strict=True):
        assert (after.id, after.supervisions[0].text) == (before.id, before.supervisions[0].text)
        np.testing.assert_allclose(after.load_audio()[0], enhancer.enhance(before.load_audio().T, 8000), atol=STEP)
    with pytest.raises(lmsenh.InputError, match="not empty"):
        enhance_cuts(enhancer, cuts, tmp_path)
    (tmp_path / "near.wav").unlink()
    with pytest.raises(lmsenh.InputError, match=r"cut \.\./a\.b"):
        enhance_cuts(enhancer, cuts, tmp_path / "failed")
    assert not (tmp_path / "failed").exists()


def test_librispeech_from_lhotse_to_enhanced_manifests(lhotse, test_data, tmp_path):
    from lhotse.recipes import prepare_librispeech

    prepare_librispeech(test_data / "LibriSpeech", dataset_parts="train-clean-5", output_dir=tmp_path / "manifests")
    corpus = read_data(tmp_path / "manifests")
    assert len(corpus.utterances) == len(list((test_data / "LibriSpeech").rglob("*.flac")))
    assert all(each.key.startswith(f"{each.speaker}-") for each in corpus.utterances)

    cuts = cuts_in(lhotse, tmp_path / "manifests").sort_by_duration().subset(last=2)
    expected = {cut.id: (cut.num_samples, cut.supervisions[0].text) for cut in cuts}
    cuts.to_file(tmp_path / "cuts.jsonl.gz")
    assert main(["enhance", "logmmse", str(tmp_path / "cuts.jsonl.gz"), str(tmp_path / "enhanced")]) == 0
    assert main(["export-lhotse", str(tmp_path / "enhanced"), str(tmp_path / "exported")]) == 0
    exported = cuts_in(lhotse, tmp_path / "exported")
    assert {cut.id: (cut.num_samples, cut.supervisions[0].text) for cut in exported} == expected
    assert_same(tmp_path / "enhanced", exported)
