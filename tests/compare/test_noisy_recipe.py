"""A recipe on recordings that are noisy already, with an external recogniser and a tuned strength."""

import csv

from core_helpers import ROOT, voice, write
from recipe_helpers import hiss, shell


def test_it_takes_two_commands_and_no_table_of_conditions(tmp_path):
    for name, seed in (("noisy", 0), ("dev", 1)):
        write(tmp_path / name / "a.wav", (voice(1.2) + 0.2 * hiss(1.2, seed)).repeat(8)[:150000])
        (tmp_path / name / "a.txt").write_text("This is the one.")
    shell(ROOT / "utils/new_egs.sh", "--noisy", "noisy", "--dev-noisy", "dev", "./mine", cwd=tmp_path)
    recogniser = "command:test -s {in} && echo 'This is  the TWO'"
    options = "--methods", "wiener", "--recogniser", recogniser, "--strengths", "0.5", "--nj", 1
    output = shell("mine/run.sh", *options, cwd=tmp_path)
    assert "the dev set chose strength=0.5" in output and "left out" not in output
    with (tmp_path / "mine/exp/report/results.csv").open() as file:
        figures = {(row[0], row[3]): row[4] for row in csv.reader(file) if row[1:3] == ["test", "average"]}
    assert figures["wiener-tuned", "wer"] == figures["unprocessed", "wer"] == "25.0000"
    assert len({figures[name, "dnsmos_bak"] for name in ("unprocessed", "wiener-tuned", "wiener")}) == 3
    assert '--recogniser "$RECOGNISER"' in (tmp_path / "mine/exp/report/RESULTS.md").read_text()
