"""Downloads from a server on loopback that misbehaves as told, and archives that must not be trusted."""

import errno
import fcntl
import hashlib
import io
import random
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from lmsenh.errors import InputError
from lmsenh.recipe import download
from lmsenh.recipe.archive import unpack

PIECE = 1 << 17
CONTENT = random.Random(0).randbytes(10 * PIECE)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


class Handler(BaseHTTPRequestHandler):
    """Answers each request with the server's next fault: a status, or some of drop, stall, no-range and no-length."""

    def do_GET(self):
        server = self.server
        fault = server.faults.pop(0) if server.faults else ""
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start // PIECE)
        if not self.headers["User-Agent"].startswith("lmsenh/"):
            fault = "403"
        if fault.isdecimal() or start >= len(CONTENT):
            self.send_response(int(fault or 416))
            if fault == "429":
                self.send_header("Retry-After", "50")
            return self.end_headers()
        start = 0 if "no-range" in fault else start
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        if "no-length" not in fault:
            self.send_header("Content-Length", len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(CONTENT[start : start + PIECE if "drop" in fault or "stall" in fault else None])
        if "stall" in fault:
            self.rfile.read()  # until the client gives up


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.starts, server.pauses = [], [], []
        url = f"http://127.0.0.1:{server.server_port}/file"
        server.fetch = lambda: download.fetch(url, CHECKSUM, tmp_path / "file", "--speech").read_bytes()
        monkeypatch.setattr(download, "time", SimpleNamespace(sleep=server.pauses.append))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("faults", "starts", "pauses"),
    [
        (["drop"] * 9, list(range(10)), [1] * 9),
        (["drop", "drop no-range", "no-range"], [0, 1, 1], [1, 2]),
        (["429", "503", "drop", "500"], [0, 0, 0, 1, 1], [50, 2, 1, 2]),
        (["drop no-length"], [0, 0], []),
    ],
)
def test_a_download_goes_on_from_where_it_broke(server, faults, starts, pauses):
    server.faults += faults
    assert server.fetch() == CONTENT
    assert (server.starts, server.pauses) == (starts, pauses)


def test_a_stalled_download_goes_on(server, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 1)
    server.faults += ["stall"]
    assert server.fetch() == CONTENT and server.starts[-1] == 1


@pytest.mark.parametrize("faults", [["drop"] + ["502"] * 6, ["drop no-range"] * 7, ["drop", "404"]])
def test_the_next_run_goes_on_from_one_that_gave_up(server, tmp_path, faults):
    server.faults += faults
    with pytest.raises(InputError, match=r"--speech\. The next run goes on"):
        server.fetch()
    assert len(server.starts) == len(faults) and not (tmp_path / "file").exists()
    assert server.fetch() == CONTENT and server.starts[len(faults) :] == [1]


@pytest.mark.parametrize(("left", "starts"), [("whole", [10]), ("damaged", [1, 0]), ("too long", [20, 0])])
def test_what_an_earlier_run_left_is_checked(server, tmp_path, left, starts):
    content = {"whole": CONTENT, "damaged": bytes(PIECE), "too long": 2 * CONTENT}[left]
    (tmp_path / ".file.download").write_bytes(content)
    assert server.fetch() == CONTENT and server.starts == starts


def test_a_full_disk_is_named_and_not_retried(server, tmp_path):
    (tmp_path / ".file.download").symlink_to("/dev/full")
    with pytest.raises(InputError, match="No space left"):
        server.fetch()
    assert server.starts == [0]


@pytest.mark.parametrize("has_flock", [True, False])
@pytest.mark.filterwarnings("ignore:.*flock")
def test_two_callers_download_once(server, monkeypatch, has_flock):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if not has_flock:
        monkeypatch.setattr(fcntl, "flock", flock)
    with ThreadPoolExecutor() as pool:
        assert all(content == CONTENT for content in pool.map(lambda _: server.fetch(), range(2)))
    assert server.starts == [0]


def write_tar(path, *members):
    """Each member is (name, type, link). A plain file holds CONTENT."""
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, kind, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, link, 0o4000
            member.size = len(CONTENT) if member.isfile() else 0
            tar.addfile(member, io.BytesIO(CONTENT))
    return path


def test_links_become_copies_and_modes_are_not_kept(tmp_path):
    members = [("./x/a", tarfile.REGTYPE, ""), ("./x/b", tarfile.SYMTYPE, "a"), ("c", tarfile.LNKTYPE, "./x/a")]
    unpack(write_tar(tmp_path / "tar", *members), tmp_path / "out")
    for path in (tmp_path / "out" / name for name in ("x/a", "x/b", "c")):
        assert path.read_bytes() == CONTENT and not path.is_symlink() and path.stat().st_mode & 0o4600 == 0o600


@pytest.mark.parametrize(
    ("name", "kind", "link"),
    [
        ("../mine", tarfile.REGTYPE, ""),
        ("{}/mine", tarfile.REGTYPE, ""),
        ("a", tarfile.SYMTYPE, "../mine"),
        ("a", tarfile.SYMTYPE, "a"),
        ("a", tarfile.LNKTYPE, "../mine"),
        ("a", tarfile.FIFOTYPE, ""),
    ],
)
def test_a_member_that_leads_outside_is_refused(tmp_path, name, kind, link):
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(ValueError, match="not a file within the archive"):
        unpack(write_tar(tmp_path / "tar", (name.format(tmp_path), kind, link)), tmp_path / "out")
    assert (tmp_path / "mine").read_text() == "kept" and not (tmp_path / "out").exists()


@pytest.mark.parametrize("size", [0, 20, 1000, PIECE])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, size):
    archive = write_tar(tmp_path / "tar", ("a", tarfile.REGTYPE, ""))
    archive.write_bytes(archive.read_bytes()[:size])
    with pytest.raises(ValueError, match="not a whole tar or zip"):
        unpack(archive, tmp_path / "out")
