"""A private file stays private when it is replaced: while it is written, in its work files and in its backups."""

import os
import stat
import struct

import pytest
from core_helpers import lmsenh, voice, write, write_tables

from lmsenh.io import atomic
from lmsenh.io.access import keep_access
from lmsenh.jobs import files
from lmsenh.jobs.step import Step

ACL = "system.posix_acl_access"


@pytest.fixture(autouse=True)
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(folder):
    """The files below a folder that anyone can reach and read."""
    found = []
    for path in folder.iterdir():
        if mode(path) & stat.S_IROTH:
            found += open_to_others(path) if path.is_dir() else [path]
    return found


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3"])
@pytest.mark.parametrize("wanted", [0o600, 0o664])
def test_an_overwritten_recording_keeps_its_mode(tmp_path, suffix, wanted):
    noisy, out = write(tmp_path / "in.wav", voice(0.3)), tmp_path / f"out{suffix}"
    assert lmsenh("enhance", "wiener", noisy, out) == 0 and mode(out) == 0o644
    out.chmod(wanted)
    assert lmsenh("enhance", "logmmse", noisy, out, "--overwrite") == 0
    assert mode(out) == wanted


@pytest.mark.parametrize("wanted", [0o600, 0o400, 0o640])
def test_a_replacement_is_private_until_it_is_whole(tmp_path, wanted):
    (path := tmp_path / "table").touch(wanted)
    with atomic.atomic(path) as temporary:
        temporary.write_text("new")
        assert mode(temporary) == 0o600
    assert mode(path) == wanted and path.read_text() == "new"


def test_a_replacement_keeps_the_group_and_the_acl(tmp_path):
    (path := tmp_path / "table").touch(0o640)
    group = 4321 if os.getuid() == 0 else max([os.getgid(), *os.getgroups()])
    os.chown(path, -1, group)
    entries = [(0x01, 6, -1), (0x02, 4, 1234), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]  # user 1234 may read
    os.setxattr(path, ACL, acl := struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))
    atomic.write_text(path, "new")
    assert (path.stat().st_gid, os.getxattr(path, ACL), mode(path)) == (group, acl, 0o640)


def test_another_group_gains_nothing_if_the_old_one_cannot_be_kept(tmp_path, monkeypatch):
    class OfAnotherGroup(type(tmp_path)):
        def stat(self, **options):
            fields = list(super().stat(**options))
            fields[stat.ST_GID] += 1
            return os.stat_result(fields)

    (tmp_path / "old").touch(0o640)
    (tmp_path / "new").touch()
    monkeypatch.setattr(os, "chown", lambda *_: None)
    keep_access(OfAnotherGroup(tmp_path / "old"), tmp_path / "new")
    assert mode(tmp_path / "new") == 0o600


@pytest.mark.parametrize("closed", ["wav/a.wav", "wav"])
def test_no_copy_of_a_private_result_is_ever_open(tmp_path, monkeypatch, closed):
    noisy, out = write(tmp_path / "in/a.wav", voice(0.3)), tmp_path / "out"
    assert lmsenh("enhance", "wiener", noisy.parent, out, "--data-dir") == 0
    (out / closed).chmod(wanted := mode(out / closed) & 0o700)
    (out / "utt2dur").chmod(0o660)
    exposed = []

    def watched(*arguments):
        exposed.extend(open_to_others(out))
        return atomic.publish(*arguments)

    monkeypatch.setattr(files, "publish", watched)
    write(noisy, voice(0.4))
    assert lmsenh("enhance", "wiener", noisy.parent, out, "--data-dir") == 0
    assert exposed and not [path for path in exposed + open_to_others(out) if path.name.endswith(("a.wav", "utt2dur"))]
    assert mode(out / closed) == mode(out / ".backup/1" / closed) == wanted and mode(out / "utt2dur") == 0o660


def test_a_table_that_is_written_in_place_keeps_its_mode(tmp_path):
    def make(work):
        work.output("table.csv").write_text("figures")

    step = Step(table := tmp_path / "table.csv", "table", {}, [], make, is_file=True, always=True)
    step.run()
    table.chmod(0o600)
    step.run()
    assert mode(table) == 0o600


def test_mended_tables_keep_their_modes(tmp_path):
    data = write_tables(tmp_path / "data", wav_scp="b b.wav\na a.wav\n", text="b B\na A\n")
    (data / "text").chmod(0o600)
    assert lmsenh("data", "fix", data) == 0
    assert [mode(data / name) for name in ("text", ".backup/1/text", "wav.scp")] == [0o600, 0o600, 0o644]
