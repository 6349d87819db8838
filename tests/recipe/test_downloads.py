"""Downloads, from a server on loopback."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from core_helpers import table, write
from recipe_helpers import GRID_CODES, call, hiss, script, write_an4, write_room

from lmsenh.errors import InputError
from lmsenh.recipe.download import fetch, fetch_archive, tree_digest


@pytest.fixture
def url(tmp_path, monkeypatch):
    """The address of tmp_path."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def checksum(path, kind="sha256"):
    return f"{kind}:{hashlib.new(kind, Path(path).read_bytes()).hexdigest()}"


def test_a_wrong_or_missing_file_is_refused_and_names_the_way_round(url, tmp_path):
    (tmp_path / "a").write_text("changed")
    for name in ("a", "absent"):
        with pytest.raises(InputError, match=rf"(?s)cannot download {url}/{name}.*--noise"):
            fetch(f"{url}/{name}", f"sha256:{'0' * 64}", tmp_path / "downloads/a", "--noise")
    assert not list((tmp_path / "downloads").iterdir())


def test_an_archive_with_other_files_is_not_used(url, tmp_path):
    shutil.make_archive(tmp_path / "an4", "gztar", write_an4(tmp_path / "tree"))
    with pytest.raises(InputError, match="expected checksum"):
        fetch_archive(f"{url}/an4.tar.gz", f"tree:{'0' * 64}", tmp_path / "downloads/an4", "--speech")
    assert not (tmp_path / "downloads/an4").exists()


def test_an4_is_downloaded_once(url, tmp_path):
    archive = shutil.make_archive(tmp_path / "an4", "gztar", write_an4(tmp_path / "tree/an4-commit").parent)
    an4 = script("an4")
    an4.URL, an4.CHECKSUM = f"{url}/an4.tar.gz", f"tree:{tree_digest(tmp_path / 'tree')}"
    for name in ("first", "second"):
        assert call(an4, "--downloads", tmp_path / "downloads", tmp_path / name) == 0
        assert table(tmp_path / name / "dev_clean/text") == {"fe-an4": "YES NO"}
        Path(archive).unlink(missing_ok=True)


def test_only_one_speaker_of_grid_is_unpacked(url, tmp_path):
    for name in [*(f"s1/{code}" for code in [*GRID_CODES, "swwv9a"]), "s11/swwv9a"]:
        write(tmp_path / f"tree/audio_25k/{name}.wav", hiss(0.001))
    archive, grid = shutil.make_archive(tmp_path / "grid", "zip", tmp_path / "tree"), script("grid")
    grid.URL, grid.CHECKSUM = f"{url}/grid.zip", checksum(archive, "md5")
    grid.ROOM_URL, grid.ROOM_CHECKSUM = f"{url}/room.sofa", checksum(write_room(tmp_path / "room.sofa"))
    assert call(grid, "--downloads", tmp_path / "downloads", tmp_path / "data") == 0
    assert list(table(tmp_path / "data/train_clean/text")) == ["s01-swwv9a"]
    assert [path.name for path in (tmp_path / "downloads/grid/audio_25k").iterdir()] == ["s1"]


def test_noise_is_downloaded_under_its_type_s_name(url, tmp_path):
    noise, digest = script("noise"), checksum(write(tmp_path / "Fan_3.wav", hiss())).split(":")[1]
    header = noise.SOURCES.read_text().splitlines()[0]
    noise.SOURCES, noise.github_file = tmp_path / "sources.tsv", lambda repository, commit, path: f"{url}/{path}"
    noise.SOURCES.write_text(f"{header}\nhome\tfan.wav\t\t\tFan_3.wav\t{digest}\npublic\tcar.wav\t\t\tabsent\t0\n")
    assert call(noise, "--downloads", tmp_path / "downloads", "--default", "home", tmp_path / "noise") == 0
    assert list(table(tmp_path / "noise/wav.scp")) == ["fan"]
