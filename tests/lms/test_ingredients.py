"""The recipe egs/ingredients."""

import shlex

from core_helpers import ROOT, table
from recipe_helpers import call, script

from lmsenh.method import registry
from lmsenh.method.settings import parse_changes


def test_each_system_is_a_valid_variant_and_is_run():
    text = (ROOT / "egs/ingredients/recipe.conf").read_text()
    lines = [shlex.split(line) for line in text.splitlines() if line.startswith("system ")]
    listed = " ".join(line.split('"')[1] for line in text.splitlines() if line.startswith("methods")).split()
    assert listed == ["lms", *(name for _, name, *_ in lines)]
    for _, _, base, option, changes in lines:
        chosen = {"--set": registry.enhance_settings, "--train": registry.train_settings}[option]
        assert chosen(base, "default", parse_changes([changes])) != chosen(base, "default", {})


def test_it_scores_dev_speakers_whom_no_model_has_heard(test_data, tmp_path):
    options = "--downloads", tmp_path, "--speech", test_data / "an4"
    assert call(script("an4"), *options, "--dev-sentences", "81", tmp_path) == 1
    assert call(script("an4"), *options, "--dev-sentences", "32", tmp_path) == 0
    train, dev, test = (table(tmp_path / name / "utt2spk") for name in ("train", "dev_clean", "test_clean"))
    assert (len(train), len(dev), len(test), len(set(test.values()))) == (848, 8, 32, 8)
    assert not dev.keys() & test.keys() and not set(train.values()) & {*dev.values(), *test.values()}
    assert all((test_data / "an4/wav/an4_clstk" / speaker).is_dir() for speaker in test.values())
