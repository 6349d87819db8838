"""run.sh on a miniature AN4. The tests share one finished run, and leave it finished."""

import csv
import os
import shlex
import signal
import subprocess

import pytest
from core_helpers import ROOT, lmsenh, table, write
from processes import is_running, wait_until
from recipe_helpers import hiss, shell, write_an4

from lmsenh import load
from lmsenh.io.lock import locked
from lmsenh.method import registry

RUN = ROOT / "run.sh"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("JOB's café")
    write_an4(folder / "my speech")
    write(folder / "noise/car.wav", hiss())
    return folder


@pytest.fixture(scope="module")
def first_run(folder):
    options = ["--speech", "my speech", "--noise", "noise", "--methods", "lms", "--lms-train", "gaussians=16"]
    more = ["--recogniser", "pocketsphinx", "--nj", 1]
    return shell(RUN, "--egs", "an4", "--work-dir", "a run", *options, *more, cwd=folder)


@pytest.fixture
def work(folder, first_run):
    return folder / "a run"


def results(work):
    with (work / "exp/report/results.csv").open() as file:
        return {tuple(row[:4]): row[4] for row in csv.reader(file)}


def times(work):
    """When the audio, the models and the tables of scores were written."""
    return {
        path: path.stat().st_mtime_ns for path in work.glob("[de]*/**/*") if path.suffix in (".wav", ".npy", ".scp")
    }


def test_a_run_goes_through_every_stage_and_ends_with_its_table(work, first_run):
    assert all(f"== Stage {stage}:" in first_run for stage in range(8))
    ending = first_run.split("== Finished")[1]
    assert all(word in ending for word in ("unprocessed", "lms", "PESQ", "PocketSphinx", f"{work}/exp/enhanced"))
    figures = results(work)
    assert float(figures["unprocessed", "test", "A", "stoi"]) == 1 > float(figures["unprocessed", "test", "B", "stoi"])
    assert float(figures["lms", "test", "B", "seg_snr"]) > float(figures["unprocessed", "test", "B", "seg_snr"])
    assert ("lms", "test", "D", "wer") in figures


def test_the_results_give_their_command_without_this_machine_s_paths(work, folder):
    text = (work / "exp/report/RESULTS.md").read_text()
    assert './run.sh --egs an4 --lms-train gaussians=16 --methods lms --noise "$NOISE"' in text
    assert str(folder) not in text


def test_kaldi_s_conventions_hold_in_the_mixed_set(work):
    assert list(table(work / "data/test/utt2condition").values()) == ["car", "car_ch", "clean", "clean_ch"]
    assert table(work / "data/test/spk2utt") == {"fz": " ".join(table(work / "data/test/text"))}


def test_a_later_stage_keeps_the_options_and_repeats_no_work(work):
    before = times(work)
    output = shell(RUN, "--work-dir", work, "--stage", 1, "--stop-stage", 3)
    assert "gaussians=16" in output and "== Stage 0" not in output
    assert times(work) == before


@pytest.mark.parametrize(
    ("options", "cause", "stage"),
    [
        (["--lms-train", "gaussians=8"], "exp/models/lms was made with other settings", 2),
        (["--preset", "paper"], "exp/models/lms-paper has not been made", 2),
        (["--snr=0"], "data/dev was made with other settings", 1),
    ],
)
def test_other_options_name_the_stage_to_run_again(work, options, cause, stage):
    remembered = (work / "exp/options").read_text()
    output = shell(RUN, "--work-dir", work, "--stage", 3, *options, status=1)
    assert f"{cause}. Run stage {stage} again" in output
    assert output.endswith(f"{' '.join(options)} --stage {stage}\n")
    assert (work / "exp/options").read_text() == remembered


def test_other_data_names_the_stage_to_run_again(work, folder):
    text = work / "data/train/text"
    original = text.read_text()
    text.write_text(original.replace("YES", "NO"))
    output = shell(RUN, "--work-dir", work, "--stage", 3, status=1)
    text.write_text(original)
    assert "exp/models/lms was made from data that has changed since. Run stage 2 again" in output

    added = write(folder / "noise/bus.wav", hiss())
    output = shell(RUN, "--work-dir", work, "--stage", 3, status=1)
    added.unlink()
    assert "data/noise was made from data that has changed since. Run stage 0 again" in output


def test_a_second_run_is_refused_while_one_is_at_work(work):
    with locked(work / "exp"):
        assert "another run is at work" in shell(RUN, "--work-dir", work, "--stage", 3, status=1)


def test_a_new_recipe_for_other_noise_takes_two_commands_and_trains_nothing(work, folder):
    write(folder / "home/vacuum cleaner/1.flac", hiss(), 44100)
    shell(ROOT / "utils/new_egs.sh", "--from", work, "--snr", "0", "./mine", "home", cwd=folder)
    before = times(work)
    output = shell("mine/run.sh", "--nj", 1, "--external", "copy=/bin/cp {in} {out}", cwd=folder)
    assert '--external "$EXTERNAL"' in (folder / "mine/exp/report/RESULTS.md").read_text()
    assert f"exp/models/lms: taken from {work}" in output and f"exp/asr/clean: taken from {work}" in output
    assert not (folder / "mine/exp/models").exists() and times(work) == before
    figures = results(folder / "mine")
    assert float(figures["unprocessed", "test", "vacuum_cleaner", "si_sdr"]) == pytest.approx(0, abs=0.5)
    assert figures["copy", "test", "B", "stoi"] == figures["unprocessed", "test", "B", "stoi"]
    assert ("lms", "test", "vacuum_cleaner_ch", "wer") in figures

    output = shell("./run.sh", "--stage", 3, "--lms-train", "gaussians=8", status=1, cwd=folder / "mine")
    assert "exp/models/lms has not been made" in output
    other = write_an4(folder / "other speech", "flac")
    shell("./run.sh", "--speech", other, "--stop-stage", 1, "--nj", 1, cwd=folder / "mine")
    assert "exp/models/lms has not been made" in shell("./run.sh", "--stage", 3, status=1, cwd=folder / "mine")
    assert "exists already" in shell(ROOT / "utils/new_egs.sh", "./mine", "home", status=1, cwd=folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--egs", "absent"], "has no recipe.conf; the recipes are: an4"),
        (["--methods", "lms,lsm"], "no system is called 'lsm'"),
        (["--methods", "lms", "dolphin"], "a list goes in quotes"),
        (["--preset", "papers"], "--preset takes one of: default, paper"),
        (["--speech", "anywhere"], "the recipe demo takes no --speech"),
        (["--external", "lms=cp {in} {out}"], "the name lms is taken"),
        (["--baseline", "klt"], "--baseline klt is not among the --methods"),
        (["--lms-train", "gausians=8"], "lms has no setting gausians"),
        (["--stage", "3", "--stop-stage", "2"], "--stop-stage no less"),
        (["--stage", "3"], "data/test_clean has not been made. Run stage 0 again"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, options, message):
    assert message in shell(RUN, "--work-dir", tmp_path, *options, status=1)
    assert not (tmp_path / "data").exists()


def test_a_variant_of_any_method_is_one_line(work, folder):
    lines = [
        f"read_settings {shlex.quote(str(ROOT / 'egs/an4/recipe.conf'))}",
        f"read_settings {shlex.quote(str(work / 'exp/options'))}",
        "system lms-small lms --train gaussians=4",
        "system lms-small-twice lms-small --set iterations=2",
        "system twice wiener --after wiener",
        'methods="lms lms-small lms-small-twice twice" baseline=lms recogniser=none',
    ]
    (folder / "variants").mkdir()
    (folder / "variants/recipe.conf").write_text("\n".join(lines))
    shell(RUN, "--egs", "./variants", "--reuse", work, cwd=folder)
    assert os.listdir(folder / "variants/exp/models") == ["lms-small"]
    assert load(folder / "variants/exp/models/lms-small").method.trained_with.gaussians == 4
    figures = results(folder / "variants")
    assert (
        len({figures[name, "test", "B", "seg_snr"] for name in ("lms", "lms-small", "lms-small-twice", "twice")}) == 4
    )


def test_a_new_trainer_gets_no_other_method_s_settings(monkeypatch, capsys):
    monkeypatch.setitem(registry.TRAINED, "mine", registry.TRAINED["vts"])
    monkeypatch.setitem(registry.METHODS, "mine", registry.TRAINED["vts"])
    options = ["--baseline=", "--preset=default", "--external=", "--protocol=aurora", "--recogniser=none", "--mix=true"]
    system = "--system=vts vts --train gaussians=8 --noise train_noise"
    assert lmsenh("plan", system, "--methods=vts mine", "--trainings=clean", *options) == 0
    plan = capsys.readouterr().out
    assert "train_settings_of=([vts]=gaussians=8 [mine]='')" in plan
    assert "noise_of=([vts]=train_noise [mine]='')" in plan


def test_a_system_s_line_and_not_its_name_says_what_is_decoded(capsys):
    lines = "quick lms --input auto", "quicker quick --set iterations=1", "lms-like-it1 lms"
    options = ["--baseline=", "--preset=default", "--external=", "--protocol=aurora", "--mix=true", "--recogniser=none"]
    options += ["--trainings=clean", "--methods=quicker lms-like-it1", *(f"--system={line}" for line in lines)]
    assert lmsenh("plan", *options) == 0
    assert "input_of=([quicker]=auto [lms-like-it1]=both " in capsys.readouterr().out


def test_a_misspelt_setting_in_a_recipe_saved_on_windows_is_named(tmp_path):
    (tmp_path / "recipe.conf").write_bytes(b'\xef\xbb\xbfmethods="lms"\r\nsnrs="0 5"\r\n')
    assert shell(RUN, "--egs", tmp_path, status=1).endswith("recipe.conf: unknown setting snrs\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_run_stops_its_step(tmp_path, number):
    waiting = "import os, time\nwith open('pid', 'w') as file: print(os.getpid(), file=file)\ntime.sleep(60)\n"
    (tmp_path / "wait.py").write_text(waiting)
    (tmp_path / "recipe.conf").write_text("prepare=$RECIPE/wait.py\n")
    with subprocess.Popen([RUN, "--egs", "."], cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        pid = wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())
        process.send_signal(number)
    assert process.returncode == 128 + number and not is_running(pid)
    assert not list(tmp_path.rglob("record.json"))
