import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from core_helpers import contents
from report_tree import AURORA, CHIME, COMMAND, Tree, table

from lmsenh.cli import main
from lmsenh.io.audio.files import write_audio
from lmsenh.jobs.step import Step
from lmsenh.protocols.conditions import Condition
from lmsenh.report import page, plots, recipe, searches
from lmsenh.report.layouts import printed

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """Drawing is most of the cost, and test_report_page.py covers it."""
    monkeypatch.setattr(page, "page_files", lambda *_: {})
    monkeypatch.setattr(plots, "main_result", lambda figures: plots.Plot(figures.name, b"<svg/>"))


def by_group(*values):
    return lambda _, condition: values["ABCD".index(condition.group)]


def value(rows, *key):
    return float(rows[key]["value"])


def terminal(tree, methods, capsys):
    capsys.readouterr()
    assert main(["report", "--summary", "--methods", methods, str(tree.root)]) == 0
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


def test_the_papers_shapes_and_each_note_once(aurora):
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
    paragraphs = [block for block in markdown.split("\n\n") if not block.startswith("|")]
    assert "Recogniser: Kaldi, trial" in paragraphs and len(set(paragraphs)) == len(paragraphs)
    assert "An average is (A + 6B + C + 6D) / 14" in markdown and "Unscored" not in markdown
    assert "| lms | Yes | **10.0** | **30.0** |" in markdown
    assert "(paper)" not in markdown and "synthetic" not in markdown


@pytest.mark.parametrize(
    ("conditions", "sentence"),
    [
        ([one for one in AURORA if one.noise in ("", "car", "train")], "An average is (A + 2B + C + 2D) / 6,"),
        ([one for one in AURORA if not one.channel], "An average is (A + 6B) / 7,"),
        (CHIME, "An average weighs the 6 conditions equally."),
    ],
)
def test_the_average_is_explained_as_it_is_computed(tmp_path, conditions, sentence):
    tree = Tree(tmp_path, conditions).add_set()
    tree.score("unprocessed", lambda *_: 1)
    assert sentence in tree.report("")[0]


@pytest.mark.parametrize(("rate", "band"), [(16000, "wide"), (8000, "narrow")])
def test_the_verdict_is_by_the_pesq_of_the_audio_s_band(tmp_path, rate, band):
    tree = Tree(tmp_path, CHIME[:1], sentences=10).add_set()
    write_audio(tmp_path / "noisy.wav", tree.clean, rate)
    for system in ("unprocessed", "klt"):
        tree.measure(system, lambda *_: 2)
    assert f"Verdict by PESQ {band}" in tree.report("klt")[0]


def test_latex_has_every_table_with_the_best_in_bold_and_the_published_apart(aurora):
    (aurora.root / "data/published.tsv").write_text("system\tsource\tcsig\n[a_b]&é中\t100% $x$\t4.99\n")
    markdown, _ = aurora.report("lms")
    text = (aurora.root / "exp/report/results.tex").read_text("ascii")
    assert text.count(r"\toprule") == text.count(r"\end{table}") == markdown.count("\n### ")
    assert r"lms & \textbf{22.9} & 71 & \textbf{2.64} &" in text
    assert r"{[}a\_b{]}\&\'{e}(U+4E2D) (published) & -- & -- & -- & -- & 4.99 &" in text and r"100\% \$x\$" in text


def test_a_system_may_have_a_test_set_alone(aurora):
    assert "left out" not in aurora.add_set("dev").report("lms")[0]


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
    assert [row[0] for row in table(markdown, "Mean over")[2:]] == ["lms-it3", "lms-it1", "lms"]


def test_the_lms_papers_figures_stand_beside_results_on_its_corpus(tmp_path):
    tree = Tree(tmp_path, AURORA, paper=True).add_set()
    tree.score("unprocessed", by_group(1, 5, 3, 7))
    markdown, rows = tree.report("")
    assert table(markdown, "Word error")[-1] == ["LMS (paper)", "10.3", "20.5", "15.6", "27.1", "22.3", "71"]
    assert "| LMS (paper) | Yes | 15.6 | 22.6 | 24.5 | 22.4 | 32.9 | 30.8 | 29.6 |" in markdown
    assert table(markdown, "Word error rate (%) without")[2][2:] == ["50.3", "20.5", "46.2", "44.6", "49.8", "43.2"]
    assert {key[0] for key in rows} == {"unprocessed"}


def test_the_papers_pesq_shares_no_table_with_ours_which_comes_on_both_scales(tmp_path):
    tree = Tree(tmp_path, AURORA, paper=True).add_set()
    raw = np.array([1.0, 1.5, 2.0, 4.5])
    mapped = 0.999 + 4 / (1 + np.exp(4.6607 - 1.4945 * raw))  # P.862.1
    tree.measure("unprocessed", lambda number, _: mapped[number])
    markdown, _ = tree.report("")
    assert table(markdown, "Narrow-band PESQ, by noise")[1:] == [
        ["unprocessed", channel, *[f"{mapped.mean():.2f}"] * 7] for channel in ("No", "Yes")
    ]
    assert table(markdown, "Raw P.862")[1:] == [["unprocessed", channel, *["2.25"] * 7] for channel in ("No", "Yes")]
    theirs = table(markdown, "PESQ as the LMS paper")
    assert [row[0] for row in theirs[1:]] == ["Unprocessed (paper)"] * 2 + ["LMS (paper)"] * 2
    assert theirs[-1][1:] == ["Yes", "3.4", "2.9", "2.9", "3.2", "2.6", "2.8", "2.6"]


def test_the_papers_averages_follow_from_their_conditions():
    rows = [
        row for measures in (printed.LMS, printed.DOLPHIN) for systems in measures.values() for row in systems.values()
    ]
    for row in (row for row in rows if "average" in row):
        parts = [float(row[c.name]) for c in AURORA] if "A" in row else [float(row[f"{c.snr} dB"]) for c in CHIME]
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
        assert re.search(r"Results of lms are left out, as exp/enhanced/lms/test was edited. Run stage 3", text)
    assert str(aurora.root) not in markdown


def test_scores_of_audio_that_was_enhanced_again_are_left_out(aurora):
    Step(
        aurora.folder("lms", "test"), "data", {}, [], lambda work: work.write_data(aurora.tables("test", "noisy.wav"))
    ).run()
    assert re.findall(r"Results of [^*]*lms are left out[^*]* stage (\d)", aurora.report("lms")[0]) == ["4", "6"]


def test_new_input_makes_everything_stale(aurora):
    write_audio(aurora.root / "noisy.wav", aurora.clean / 2, 16000)
    markdown, rows = aurora.report("lms")
    assert not rows and "Run stage 3 again" in markdown and "|" not in markdown


def test_a_failure_leaves_the_older_report(aurora):
    aurora.report("lms")
    before = contents(aurora.root / "exp/report", "[!.]*.*s*")
    (aurora.root / "data/test/wav.scp").unlink()
    result = subprocess.run([ROOT / "steps/make_report.sh", aurora.root], capture_output=True, text=True)
    assert result.returncode == 1 and "stages 0 and 1" in result.stderr
    assert {"results.csv", "RESULTS.svg"} <= before.keys()
    assert contents(aurora.root / "exp/report", "[!.]*.*s*") == before


def test_paired_differences_from_the_chosen_baseline(tmp_path):
    hard = np.random.default_rng(0).integers(0, 4, 40)
    tree = Tree(tmp_path, CHIME, sentences=40).add_set()
    errors = {"unprocessed": hard + 5, "lms": hard + 1, "lms-big": hard + np.arange(40) % 2, "NA": hard + 1}
    for system, counts in errors.items():
        tree.score(system, lambda number, _, counts=counts: counts[number])
    markdown, rows = tree.report("lms lms-big NA")
    assert table(markdown, "Paired differences from unprocessed")[1] == ["lms", "-40.0 [-40.0, -40.0]"]
    assert rows["unprocessed", "test", "average", "wer"]["difference"] == ""
    markdown, rows = tree.report("lms lms-big NA", "--baseline", "lms")
    row = rows["lms-big", "test", "average", "wer"]
    reach = 1.96 * 5 / np.sqrt(40)  # the sentences' own spread, which is twice as wide, cancels
    assert (row["baseline"], row["difference"]) == ("lms", "-5.0000")
    assert [float(row["difference_low"]), float(row["difference_high"])] == pytest.approx(
        [-5 - reach, -5 + reach], abs=0.3
    )
    assert "| lms-big | **-5.0** [" in markdown and "| NA | +0.0 [0.0, 0.0] |" in markdown


def test_a_difference_leaves_out_what_either_system_has_unscored(tmp_path):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.measure("unprocessed", lambda number, _: 1 if number else 100)
    tree.measure("wiener", lambda number, _: 3 if number else "")
    assert tree.report("wiener")[1]["wiener", "test", "average", "stoi"]["difference"] == "2.0000"


def test_a_baseline_must_be_one_of_the_systems(aurora, capsys):
    assert main(["report", "--methods", "lms", "--baseline", "lsm", str(aurora.root)]) == 1
    assert "--baseline lsm is not one of the systems: unprocessed, lms" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("conditions", "errors", "chance", "warning"),
    [
        (AURORA, by_group(5, 8, 6, 9), None, "on clean speech, the best system's word error rate is 50.0%"),
        (AURORA, by_group(1, 9, 9, 9), None, None),
        (CHIME, lambda *_: 9, 7.0, "keyword accuracy is 10.0%, and guessing gives 7.0%"),
        (CHIME, lambda *_: 4, 50.0, "keyword accuracy is 60.0%, and guessing gives 50.0%"),
        (CHIME, lambda *_: 1, 50.0, None),
        (CHIME, lambda _, condition: 6 if condition.snr == "9" else 9, 7.0, None),
    ],
)
def test_a_poor_recogniser_is_called_so_and_gives_up_the_picture(tmp_path, capsys, conditions, errors, chance, warning):
    tree = Tree(tmp_path, conditions).add_set()
    tree.score("unprocessed", errors, keywords=bool(chance), keyword_chance=chance)
    tree.measure("unprocessed", lambda *_: 2)
    opening = tree.report("")[0].split("## ")[0]
    for text in (opening, terminal(tree, "", capsys)):
        assert warning in text if warning else "too poor" not in text
    assert ("![pesq_wb](RESULTS.svg)" in opening) == bool(warning)


def test_the_recipe_is_recorded_with_its_protocol(aurora, capsys):
    (aurora.root / "data/recipe.json").unlink()
    assert main(["report", str(aurora.root)]) == 1 and "give --name and --protocol" in capsys.readouterr().err
    facts = ["--name=mine", "--protocol=aurora", "--synthetic=true", "--command=./run.sh", "--note=One.", "--note=-2"]
    markdown, _ = aurora.report("lms", *facts)
    assert all(text in markdown for text in ("# Results of mine", "synthetic", "One.\n\n-2", recipe.code_version()))
    assert aurora.report("lms")[0] == markdown


def test_conditions_that_no_paper_has_are_shown_one_by_one(tmp_path):
    tree = Tree(tmp_path, [Condition("bus"), Condition("2")], prefix="").add_set()
    (tmp_path / "data/conditions.tsv").write_bytes(b"\xef\xbb\xbfcondition\r\nbus\r\n\r\n2")
    tree.score("unprocessed", lambda _, condition: len(condition.name))
    assert table(tree.report("")[0], "Word error")[:2] == [
        ["System", "bus", "2", "Average", "Errors removed %"],
        ["unprocessed", "30.0", "10.0", "20.0 [20.0, 20.0]", "-"],
    ]


def test_the_commit_is_recorded_and_whether_the_code_was_modified(tmp_path, need):
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output([need("git"), *identity, *words], cwd=tmp_path, text=True).strip()

    (tmp_path / "installed").mkdir()
    for name in ("code.py", "RESULTS.md"):
        (tmp_path / name).write_text("1")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")
    (tmp_path / "RESULTS.md").write_text("2")
    assert recipe.code_version(tmp_path) == f"commit {git('rev-parse', 'HEAD')[:12]}"
    (tmp_path / "code.py").write_text("2")
    assert recipe.code_version(tmp_path).endswith(", modified")
    assert recipe.code_version(tmp_path / "installed").startswith("release 0.")


def test_the_terminal_table_after_stage_4_and_after_stage_6(tmp_path, capsys):
    tree = Tree(tmp_path, AURORA).add_set()
    tree.measure("unprocessed", lambda *_: 1.5)
    tree.measure("klt", lambda *_: 2)
    early = terminal(tree, "klt", capsys)
    assert re.search(r"^klt( +2.00){5}( +2.000){2} +2.0 +2.0 +2.00$", early, re.M) and "WER" not in early
    assert str(tmp_path / "exp/enhanced") in early
    tree.score("unprocessed", by_group(1, 5, 5, 5))
    tree.score("klt", by_group(1, 4, 4, 4), recogniser="PocketSphinx")
    late = terminal(tree, "klt", capsys)
    assert re.search(r"^klt +37.9 +25 +2.00", late, re.M) and "Recogniser for klt: PocketSphinx" in late


def test_an_utterance_that_stopped_early_counts_with_its_last_iteration(tmp_path):
    chunks = {"a": [[0, 5]], "b": [[0, 1, 2], [0, 0, 0, 3]], "elsewhere": [[0, 9]]}
    lines = [
        {"key": key, "start": 0, "details": {"matches": [], "iterations": [{"length_counts": c} for c in counts]}}
        for key, counts in chunks.items()
    ]
    path = tmp_path / "details.jsonl"
    path.write_text("\n".join(map(json.dumps, [*lines, {"key": "silent", "start": 0, "details": {}}])))
    assert searches.read_searches(path, {"a", "b", "silent"}, []).lengths.tolist() == [[0, 6, 2, 0], [0, 5, 0, 3]]


def test_the_density_of_white_noise_is_its_variance():
    decibels = searches.band_density(np.random.default_rng(0).normal(0, 0.01, 160000), [1500, 1622, 1750])
    assert 10 * np.log10(np.mean(10 ** (decibels / 10))) == pytest.approx(-40, abs=0.4)
