import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from report_tree import AURORA, CHIME, COMMAND, Tree, table

from lmsenh.io.audio import write_audio
from lmsenh.program import run_main
from lmsenh.report import page, paper, searches, summary

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """Drawing is most of the cost, and test_report_page.py covers it."""
    monkeypatch.setattr(page, "render", lambda *_: "")


def by_group(*values):
    return lambda _, condition: values["ABCD".index(condition.group)]


def value(rows, *key):
    return float(rows[key]["value"])


def terminal(tree, methods, capsys):
    capsys.readouterr()
    assert run_main(summary.add_arguments, summary.run, ["--methods", methods, str(tree.root)]) == 0
    return capsys.readouterr().out


@pytest.fixture
def aurora(tmp_path):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.enhance("lms", corpus_key="corpus-1")
    tree.score("unprocessed", by_group(1, 5, 3, 7))
    tree.score("lms", by_group(1, 2, 1, 3), variant="clean.feats")
    tree.score("lms", by_group(2, 3, 2, 4))
    tree.measure("unprocessed", by_group(4, 2, 3, 1))
    tree.measure("lms", by_group(4, 3, 3, 2))
    return tree


def test_groups_average_and_added_errors_removed(aurora):
    markdown, rows = aurora.report("lms")
    before, after = (10 + 6 * 50 + 30 + 6 * 70) / 14, (10 + 6 * 20 + 10 + 6 * 30) / 14
    assert value(rows, "unprocessed", "test", "average", "wer") == pytest.approx(before, abs=1e-3)
    assert value(rows, "lms", "test", "B", "wer") == 20 and value(rows, "lms", "test", "B", "wer_audio") == 30
    assert value(rows, "lms", "test", "car_ch", "pesq_wb") == 2
    share = 100 * (before - after) / (before - 10)
    assert value(rows, "lms", "test", "average", "wer_errors_removed") == pytest.approx(share, abs=1e-3)
    assert table(markdown, "Word error rate (%), clean-condition training, test")[2:] == [
        ["lms", "10.0", "20.0", "10.0", "30.0", "22.9 [22.9, 22.9]", "71 [71, 71]"],
        ["lms, from audio", "20.0", "30.0", "20.0", "40.0", "32.9 [32.9, 32.9]", "48 [48, 48]"],
    ]


def test_the_papers_shapes_and_the_recogniser_under_each_table(aurora):
    markdown, _ = aurora.report("lms")
    assert markdown.startswith(f"    {COMMAND}\n")
    assert (aurora.root / "exp/report/results.csv").read_text().startswith("method,set,condition,measure,value,")
    assert table(markdown, "Word error rate (%), clean-condition training, by noise")[:3] == [
        ["System", "Channel", "clean", "airport", "babble", "car", "restaurant", "street", "train"],
        ["unprocessed", "No", "10.0", *["50.0"] * 6],
        ["unprocessed", "Yes", "30.0", *["70.0"] * 6],
    ]
    assert table(markdown, "Word error rate (%) without a channel") == [
        ["Input", "unprocessed", "lms"],
        ["Clean", "10.0", "10.0"],
        ["With noise", "50.0", "20.0"],
    ]
    for section in markdown.split("### ")[1:]:
        assert ("Recogniser: Kaldi, trial" in section) == ("WER" in section or "Word error" in section)
    assert "(paper)" not in markdown and "synthetic" not in markdown


def test_a_set_with_each_sentence_once_a_group_has_the_same_weights(tmp_path):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.add_set("dev", keep=lambda number, c: c.noise in ("", ["car", "car", "car", "train"][number]))
    tree.score("unprocessed", lambda _, c: {"": 1, "car": 2, "train": 6}[c.noise], "dev")
    _, rows = tree.report("")
    assert value(rows, "unprocessed", "dev", "B", "wer") == 30
    assert value(rows, "unprocessed", "dev", "average", "wer") == pytest.approx((2 * 10 + 12 * 30) / 14, abs=1e-3)
    assert ("unprocessed", "dev", "babble", "wer") not in rows


def test_intervals_draw_a_sentence_with_all_its_conditions(tmp_path):
    errors = np.random.default_rng(0).integers(0, 11, 100)
    tree = Tree(tmp_path, CHIME, sentences=100).add_set()
    tree.score("unprocessed", lambda number, _: errors[number])
    row = tree.report("")[1]["unprocessed", "test", "average", "wer"]
    reach = 1.96 * 10 * errors.std() / np.sqrt(100)  # six independent conditions would make it 2.4 times smaller
    assert [float(row["low"]), float(row["high"])] == pytest.approx(
        10 * errors.mean() + reach * np.array([-1, 1]), 0.02
    )


def test_unscored_utterances_are_counted_and_never_averaged_in(tmp_path):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.measure("unprocessed", lambda number, _: 3 if number else "")
    tree.measure("wiener", lambda _, condition: "" if condition.group == "A" else 2)
    markdown, rows = tree.report("wiener")
    assert [rows["unprocessed", "test", "B", "stoi"][n] for n in ("value", "utterances", "unscored")] == [
        "3.0000",
        "24",
        "6",
    ]
    assert rows["wiener", "test", "average", "stoi"]["value"] == ""
    assert table(markdown, "STOI")[1][1] == "3.000 (1 unscored)"


def test_no_share_where_there_are_no_added_errors(tmp_path):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.score("unprocessed", by_group(3, 2, 3, 3))
    tree.score("wiener", by_group(3, 5, 3, 3))
    assert tree.report("wiener")[1]["wiener", "test", "average", "wer_errors_removed"]["value"] == ""


def test_iterations_have_a_table_of_their_own(aurora):
    aurora.score("lms-it1", by_group(1, 8, 2, 9))
    aurora.score("lms-it3", by_group(1, 1, 2, 2))
    markdown, _ = aurora.report("lms-it3 lms-it1 lms")
    assert table(markdown, "Word error rate (%) by the number of iterations") == [
        ["System", "Groups", "1", "3"],
        ["lms", "A and B", "70.0", "10.0"],
        ["lms", "C and D", "80.0", "20.0"],
    ]
    assert "lms-it" not in markdown


def test_the_lms_papers_figures_stand_beside_results_on_its_corpus(tmp_path):
    tree = Tree(tmp_path, AURORA, paper=True).add_set()
    tree.score("unprocessed", by_group(1, 5, 3, 7))
    markdown, rows = tree.report("")
    assert table(markdown, "Word error")[-1] == ["LMS (paper)", "10.3", "20.5", "15.6", "27.1", "22.3", "71"]
    assert "| LMS (paper) | Yes | 15.6 | 22.6 | 24.5 | 22.4 | 32.9 | 30.8 | 29.6 |" in markdown
    assert table(markdown, "Word error rate (%) without")[2][2:] == ["50.3", "20.5", "46.2", "44.6", "49.8", "43.2"]
    assert {key[0] for key in rows} == {"unprocessed"}


def test_the_papers_averages_follow_from_their_conditions():
    rows = [row for measures in paper.FIGURES.values() for systems in measures.values() for row in systems.values()]
    for row in (row for row in rows if "average" in row):
        parts = [float(row[c.name]) for c in (AURORA if "A" in row else CHIME)]
        assert np.mean(parts) == pytest.approx(float(row["average"]), abs=0.1)


def test_keywords_by_snr_and_the_findings(tmp_path):
    tree = Tree(tmp_path, CHIME, sentences=8, paper=True).add_set(references=False).add_set("dev")
    errors = {
        "unprocessed": 5,
        "vts": 3,
        "dolphin-1ch": 4,
        "dolphin-conv": 3,
        "dolphin": 2,
        "dolphin-start": 2,
        "lms": 4,
    }
    for system, count in errors.items():
        tree.score(system, lambda _, c, count=count: count + (c.name == "m6dB"), keywords=True)
        tree.measure(system, lambda *_, count=count: count, "dev")
    tree.score("dolphin-lms", lambda number, _: 1 + number % 3, keywords=True)
    tree.score("unprocessed", lambda *_: 2, variant="multi.audio", keywords=True)
    markdown, _ = tree.report(" ".join([*errors, "dolphin-lms"]))
    clean = table(markdown, "Keyword accuracy (%), clean")
    assert clean[0] == ["System", "-6 dB", "-3 dB", "0 dB", "3 dB", "6 dB", "9 dB", "Average", "Errors removed %"]
    assert clean[5] == ["dolphin", "70.0", *["80.0"] * 5, "78.3 [78.3, 78.3]", "58 [58, 58]"]
    assert clean[-1] == ["Prop-2ch (paper)", "77.1", "81.5", "87.4", "89.9", "92.0", "95.1", "87.2", "58"]
    assert table(markdown, "Keyword accuracy (%), multi")[1][:2] == ["unprocessed", "80.0"]
    assert table(markdown, "Cepstral distortion (dB), dev set")[1][:2] == ["unprocessed", "5.00"]
    verdicts = {
        (row[0], row[1]): row[-1] for title in ("Does the", "What do", "Does DOLPHIN") for row in table(markdown, title)
    }
    assert verdicts["dolphin-1ch against vts", "Keywords %, test"] == "worse"
    assert verdicts["dolphin against dolphin-conv", "Keywords %, test"] == "better"
    assert verdicts["dolphin against dolphin-conv", "Cep. dist. dB, dev"] == "better"
    assert verdicts["dolphin against dolphin-conv", "STOI, dev"] == "worse"
    assert verdicts["dolphin against dolphin-start", "Keywords %, test"] == "not settled"
    assert verdicts["dolphin-lms against dolphin", "Keywords %, test"] == "not settled"
    assert verdicts["dolphin-lms against lms", "Keywords %, test"] == "better"
    assert "dolphin-conv: better in keyword accuracy, cepstral distortion; worse in segmental SNR, STOI." in markdown


def test_only_the_named_systems_are_shown(aurora):
    markdown, rows = aurora.report("")
    assert "| lms" not in markdown and {key[0] for key in rows} == {"unprocessed"}


def test_results_of_changed_audio_are_left_out_and_their_stage_is_named(aurora, capsys):
    enhanced = aurora.folder("lms", "test") / "wav.scp"
    enhanced.write_text(enhanced.read_text().replace("clean.wav", "noisy.wav"))
    markdown, rows = aurora.report("lms")
    assert {key[0] for key in rows} == {"unprocessed"}
    for text in (markdown, terminal(aurora, "lms", capsys)):
        assert re.findall(r"Results of lms are left out, as exp/enhanced/lms/test has .* stage (\d)", text) == [
            "4",
            "6",
        ]
    assert str(aurora.root) not in markdown


def test_new_input_makes_everything_stale(aurora):
    write_audio(aurora.root / "noisy.wav", aurora.clean / 2, 16000)
    markdown, rows = aurora.report("lms")
    assert not rows and "Run stage 3 again" in markdown and "|" not in markdown


def test_a_failure_leaves_no_older_report(aurora):
    aurora.report("lms")
    (aurora.root / "data/test/wav.scp").unlink()
    result = subprocess.run([ROOT / "steps/make_report.sh", aurora.root], capture_output=True, text=True)
    assert result.returncode == 1 and "stages 0 and 1" in result.stderr
    assert not list(aurora.root.glob("exp/report/[!.]*"))


def test_the_terminal_table_after_stage_4_and_after_stage_6(tmp_path, capsys):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.measure("unprocessed", lambda *_: 1.5)
    tree.measure("klt", lambda *_: 2)
    early = terminal(tree, "klt", capsys)
    assert re.search(r"^klt +2.00 +2.00 +2.000 +2.0 +2.0 +2.00$", early, re.M) and "WER" not in early
    assert str(tmp_path / "exp/enhanced") in early
    tree.score("unprocessed", by_group(1, 5, 5, 5))
    tree.score("klt", by_group(1, 4, 4, 4), recogniser="PocketSphinx")
    late = terminal(tree, "klt", capsys)
    assert re.search(r"^klt +37.9 +25 +2.00", late, re.M) and "Recogniser for klt: PocketSphinx" in late


def test_an_utterance_that_stopped_early_counts_with_its_last_iteration(tmp_path):
    pieces = {"a": [[0, 5]], "b": [[0, 1, 2], [0, 0, 0, 3]], "elsewhere": [[0, 9]]}
    lines = [
        {"key": key, "start": 0, "details": {"matches": [], "iterations": [{"length_counts": c} for c in counts]}}
        for key, counts in pieces.items()
    ]
    path = tmp_path / "details.jsonl"
    path.write_text("\n".join(map(json.dumps, [*lines, {"key": "silent", "start": 0, "details": {}}])))
    assert searches.read_searches(path, {"a", "b", "silent"}, []).lengths.tolist() == [[0, 6, 2, 0], [0, 5, 0, 3]]


def test_the_density_of_white_noise_is_its_variance():
    decibels = searches.band_density(np.random.default_rng(0).normal(0, 0.01, 160000), [1500, 1622, 1750])
    assert 10 * np.log10(np.mean(10 ** (decibels / 10))) == pytest.approx(-40, abs=0.4)
