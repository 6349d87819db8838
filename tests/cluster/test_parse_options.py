import random
import subprocess

import pytest

DEFAULTS = {"nj": "2", "cmd": "run.py", "two_words": "", "flag": "false"}
SCRIPT = """\
#!/usr/bin/env bash
# What the script does.
set -euo pipefail
nj=2 # number of jobs
cmd=run.py
two_words= # any text
flag=false
. parse_options.sh
printf '%s\\0' "$nj" "$cmd" "$two_words" "$flag" "$@"
"""


@pytest.fixture
def parse(tmp_path):
    (tmp_path / "script.sh").write_text(SCRIPT)

    def run(*arguments):
        return subprocess.run(["bash", "script.sh", *arguments], cwd=tmp_path, capture_output=True, timeout=60)

    return run


def fields(result):
    return result.stdout.decode().split("\0")[:-1] if result.returncode == 0 else None


def plain_parser(arguments):
    """The rules, written out. None stands for an error."""
    values, rest = dict(DEFAULTS), list(arguments)
    while rest and rest[0].startswith("--"):
        word = rest.pop(0)
        if word == "--":
            break
        name, equals, value = word[2:].partition("=")
        if name.replace("-", "_") not in values or not (equals or rest):
            return None
        values[name.replace("-", "_")] = value if equals else rest.pop(0)
    valid = values["flag"] in ("true", "false") and values["nj"].isdigit() and values["cmd"].strip()
    return [*values.values(), *rest] if valid else None


def test_random_command_lines_agree_with_the_rules_and_run_nothing(parse, tmp_path):
    texts = ["", " ", "a  b", "é", "*", "\\", "'", '"', "%s", "a=b", "a\nb\n", "-n", "--", "--nj", "$HOME", "7", "true"]
    texts += ["$(touch ran)", "`touch ran`", '";touch ran;"', "nj[$(touch ran)]", "nj\ntwo_words", "PATH", "n?"]
    rng = random.Random(0)
    accepted = 0
    for _ in range(250):
        arguments = []
        for _ in range(rng.randrange(4)):
            name, value = rng.choice([("nj", "12"), ("flag", "true"), ("cmd", None), ("two-words", None)])
            name = rng.choice(texts) if rng.random() < 0.15 else name
            value = rng.choice(texts) if value is None or rng.random() < 0.2 else value
            arguments += rng.choices([[f"--{name}", value], [f"--{name}={value}"], [f"--{name}"]], [5, 5, 1])[0]
        arguments += rng.choices(texts, k=rng.randrange(3))
        result, expected = parse(*arguments), plain_parser(arguments)
        assert fields(result) == expected, arguments
        assert expected or (result.returncode == 1 and result.stderr.startswith(b"script.sh: "))
        accepted += expected is not None
    assert 80 < accepted < 200
    assert not (tmp_path / "ran").exists()


def test_the_command_line_beats_a_config_saved_on_windows(parse, tmp_path):
    (tmp_path / "my conf").write_bytes(b'\xef\xbb\xbfnj=5\r\n# note\r\ntwo_words="a b"\r\nflag=true')
    assert fields(parse("--nj", "9", "--config", "my conf", "x")) == ["9", "run.py", "a b", "true", "x"]


@pytest.mark.parametrize("text", ["njj=3", "two_words=a no-such-command\nnj=3", 'two_words="open', None])
def test_a_wrong_config_is_named(parse, tmp_path, text):
    if text:
        (tmp_path / "wrong.conf").write_text(text)
    result = parse("--config=wrong.conf")
    assert result.returncode == 1 and b"wrong.conf" in result.stderr


def test_help_comes_from_the_comments(parse):
    lines = parse("--help").stdout.decode().splitlines()
    assert lines == ["What the script does.", "", "Options:", "  --nj=2 # number of jobs", "  --two-words= # any text"]
