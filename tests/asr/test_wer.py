"""`lmsenh wer`, held against the real compute-wer and sclite, and against a plain alignment."""

import random
import re
import subprocess

import numpy as np
import pytest
from core_helpers import lmsenh

from lmsenh.asr import scoring
from lmsenh.asr.bootstrap import interval, percent_interval
from lmsenh.errors import InputError
from lmsenh.io.htk.mlf import format_mlf


def cases(count, seed, shortest=0):
    """Few words, so that ties abound."""
    rng = random.Random(seed)
    return [[rng.choices("abcd", k=rng.randint(shortest, 12)) for _ in "rh"] for _ in range(count)]


def plain_align(reference, hypothesis, costs):
    """Each cell carries its cost and counts forward, as in the tools themselves."""
    row = [(costs.gap * n, 0, 0, n) for n in range(len(hypothesis) + 1)]
    for said in reference:
        above, row = row, [tuple(np.add(row[0], (costs.gap, 0, 1, 0)))]
        for n, heard in enumerate(hypothesis):
            steps = {
                "S": (above[n], (costs.substitution, 1, 0, 0) if said != heard else (0, 0, 0, 0)),
                "D": (above[n + 1], (costs.gap, 0, 1, 0)),
                "I": (row[n], (costs.gap, 0, 0, 1)),
            }
            row.append(min((tuple(map(sum, zip(*steps[s], strict=True))) for s in costs.ties), key=lambda c: c[0]))
    return row[-1][1:]


@pytest.fixture
def wer(tmp_path, capsys):
    def run(reference, hypothesis, *options, status=0):
        for name, text in (("ref", reference), ("hyp", hypothesis)):
            (tmp_path / name).write_bytes(text.encode())
        assert lmsenh("wer", *options, tmp_path / "ref", tmp_path / "hyp") == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("seed", range(20))
def test_the_report_is_compute_wers(kaldi, wer, tmp_path, seed):
    pairs = cases(40, seed)
    reference = "".join(f"u{n} {' '.join(pair[0])}\n" for n, pair in enumerate(pairs))
    lost = {n for n, pair in enumerate(pairs) if seed % 2 and n % 7 == 0 and pair[0]}
    hypothesis = "".join(f"u{n} {' '.join(pair[1])}\n" for n, pair in enumerate(pairs) if n not in lost)
    ours = wer(reference, hypothesis).out
    command = ["compute-wer", "--mode=all", f"ark:{tmp_path}/ref", f"ark:{tmp_path}/hyp"]
    assert ours == subprocess.check_output(command, text=True)


def test_each_alignment_is_sclites(need, tmp_path):
    pairs = cases(2000, 0)
    for side, name in enumerate(("ref", "hyp")):
        (tmp_path / name).write_text("".join(f"{' '.join(pair[side])} (s_{n})\n" for n, pair in enumerate(pairs)))
    command = [need("sctk"), "sclite", "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "spu_id", "-o", "pra", "stdout"]
    report = subprocess.check_output(command, cwd=tmp_path, text=True)
    found = re.findall(r"id: \(s_(\d+)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    theirs = {int(n): tuple(map(int, counts)) for n, *counts in found}
    assert theirs == {n: scoring.align(*pair, scoring.SCLITE) for n, pair in enumerate(pairs)}


@pytest.mark.parametrize("costs", [scoring.KALDI, scoring.HTK, scoring.SCLITE])
def test_the_fast_alignment_is_the_plain_one(costs):
    rng = random.Random(1)
    long = [rng.choices("abcdefgh", k=400), rng.choices("abcdefgh", k=90)]  # its cost passes 256
    for pair in [*cases(200, 1), long]:
        assert scoring.align(*pair, costs) == plain_align(*pair, costs)


def test_each_tool_has_its_own_costs(wer):
    reference, hypothesis = format_mlf({"u": "abc", "v": "a"}), format_mlf({"u": "xya", "v": "a"})
    assert wer(reference, hypothesis).out.splitlines() == [
        "SENT: %Correct=50.00 [H=1, S=1, N=2]",
        "WORD: %Corr=50.00, Acc=0.00 [H=2, D=2, S=0, I=2, N=4]",
    ]
    assert "[ 3 / 4, 0 ins, 0 del, 3 sub ]" in wer(reference, hypothesis, "--format", "kaldi").out
    assert "D=2, S=0, I=2" in wer("u a b c\n", "u x y a\n", "--format", "htk").out
    assert "0 ins, 0 del, 3 sub" in wer("u a b c\n", "u x y a\n", "--costs", "sclite").out


def test_the_null_label_does_not_count_for_htk(wer):
    assert "[H=2, D=0, S=0, I=0, N=2]" in wer("u a ??? b\n", "u ??? a b ???\n", "--format", "htk").out
    assert "[ 3 / 3," in wer("u a ??? b\n", "u ??? a b ???\n").out


def test_what_hresults_would_skip_counts_and_its_own_figure_is_given(wer):
    references = format_mlf({"u": "ab", "v": "cd", "x": "e", "y": "f"})
    result = wer(references, format_mlf({"u": "ab", "v": "", "y": ["???"]}))
    assert "[H=2, D=4, S=0, I=0, N=6]" in result.out
    assert "2 hypotheses, such as v" in result.err and "Acc=66.67 [H=2, D=1, S=0, I=0, N=3]" in result.err
    assert "HResults stops" in wer("u a\nv\n", "u a\nv b\n", "--format", "htk").err


def test_hvites_output_against_a_kaldi_text_saved_on_windows(wer):
    recognised = '#!MLF!#\n"*/u.rec"\n0 100 sil -5.5\n100 900 \\\'EM -80.25\n900 1000 sil -3.0\n.\n'
    assert wer("\ufeffu\t'EM \r\n\r\n", recognised, "--ignore", "sil").out.startswith("%WER 0.00 [ 0 / 1,")


def test_a_missing_hypothesis_is_never_right_or_left_out(wer):
    result = wer("u a b\nv c d\nw\n", "u a b\nx y\n", "--keywords", "")
    assert result.out.splitlines()[:2] == [
        "%WER 50.00 [ 2 / 4, 0 ins, 2 del, 0 sub ] [PARTIAL]",
        "%SER 66.67 [ 2 / 3 ]",
    ]
    assert "such as v, have no hypothesis" in result.err and "such as x, have no reference" in result.err


def test_keywords_count_by_their_place(wer):
    reference = "".join(f"{key} bin blue at f two now\n" for key in "uvwx")
    hypothesis = "u lay red by f two soon\nv bin blue at g two now\nw blue at f two now\n"
    lines = wer(reference, hypothesis, "--keywords", "4,5", "--interval").out.splitlines()
    assert lines[3] == "%Keyword accuracy 37.50 [ 3 / 8 ]"
    assert lines[5].startswith("95% bootstrap interval of the keyword accuracy: 0.00 to ")


def test_a_difference_of_case_is_pointed_out(wer):
    assert "letter case" in wer("u HELLO\n", "u hello\n").err


@pytest.mark.parametrize(
    ("reference", "hypothesis", "message"),
    [("u\n", "u a\n", "has no words"), ("u a\n", "v a\n", "share no"), ("u a\n", "u a\nu a\n", "line 2: duplicate")],
)
def test_unusable_files_are_named(wer, reference, hypothesis, message):
    assert message in wer(reference, hypothesis, status=1).err


def test_an_alignment_past_the_limit_is_refused():
    with pytest.raises(InputError, match="too many"):
        scoring.score({"u": ["a"] * 30_000}, {"u": ["b"] * 30_000})


def test_the_interval_of_a_proportion_is_the_normal_one():
    low, high = percent_interval(np.arange(1000) < 200, np.ones(1000))
    reach = 196 * np.sqrt(0.2 * 0.8 / 1000)
    assert (low, high) == pytest.approx((20 - reach, 20 + reach), abs=0.3)


def test_a_paired_difference_draws_both_systems_together():
    errors = np.random.default_rng(0).integers(0, 9, 50)
    assert interval(np.column_stack([errors, errors + 1]), lambda sums: sums[:, 1] - sums[:, 0]) == (50, 50)
    assert np.isnan(percent_interval([0, 0], [0, 0])).all()
