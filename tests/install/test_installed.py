"""The package as pip installs it: in a clean environment, away from the checkout, with no compiler, torch or Kaldi."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from packaging.specifiers import SpecifierSet
from voices import write_voices

ROOT = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
PYTHONS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
TO_M4A = """
import av, sys
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as target:
    stream = target.add_stream("aac", 16000, layout="mono")
    for frame in [*source.decode(audio=0), None]:
        target.mux(stream.encode(frame))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, because setuptools leaves a build/ directory whose stale files enter later wheels."""
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT / "lmsenh", folder / "lmsenh", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, folder], check=True)
    return next(folder.glob("*.whl"))


class Install:
    """A new environment. Its commands see its own bin/ as all of PATH, and an empty home."""

    def __init__(self, folder, *requirement, python=sys.executable):
        self.folder, self.venv, self.home = folder, folder / "venv", folder / "home"
        self.home.mkdir()
        subprocess.run([python, "-m", "venv", self.venv], check=True)
        self.add(*requirement)
        for program in ("bash", "sleep"):  # jobs run under a shell
            (self.venv / "bin" / program).symlink_to(shutil.which(program))
        self.package = next(self.venv.glob("lib/*/site-packages/lmsenh"))
        # Root writes to read-only files unless it gives up that right.
        self.prefix = [shutil.which("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def add(self, *requirement):
        pip = [self.venv / "bin/python", *PIP[1:], "install", "--no-compile", "--only-binary", ":all:"]
        subprocess.run([*pip, *requirement], env={**os.environ, "CC": "false"}, cwd=self.folder, check=True)

    def run(self, *command, check=True):
        env = {"PATH": str(self.venv / "bin"), "HOME": str(self.home)}
        result = subprocess.run([*self.prefix, *command], env=env, cwd=self.folder, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result

    def compiled(self):
        return {path: path.stat().st_mtime_ns for path in self.home.rglob("*.kernel")}

    def train_and_enhance(self, method):
        write_voices(self.folder / "clean", 8, 3)
        write_voices(self.folder / "noisy", 2, 2, noise=0.02, seed=1)
        self.run("lmsenh", "train", method, "clean", "model", "--set", "gaussians=16")
        self.run("lmsenh", "enhance", "model", "noisy/s0/u00.wav", "one.wav")
        compiled = self.compiled()
        self.run("lmsenh", "enhance", "model", "noisy", "enhanced", "--jobs", "2")
        assert self.compiled() == compiled
        assert method in self.run("lmsenh", "info", "model").stdout
        for path in (self.folder / "noisy").rglob("*.wav"):
            noisy, _ = soundfile.read(path)
            enhanced, _ = soundfile.read(next((self.folder / "enhanced").rglob(f"*{path.name}")))
            pause = slice(9600, 10400)  # around 0.63 s, between the first two syllables
            assert enhanced.shape == noisy.shape
            assert np.std(enhanced[pause]) < 0.5 * np.std(noisy[pause]) and np.std(enhanced) > 0.3 * np.std(noisy)
        assert "No module named 'torch'" in self.run("python", "-c", "import torch", check=False).stderr

    def enhance_with_the_built_in_model(self):
        """Through FFmpeg's encoder, as a phone would have saved the recording."""
        self.run("python", "-c", TO_M4A, "noisy/s0/u00.wav", "noisy.m4a")
        self.run("lmsenh", "enhance", "lms", "noisy.m4a", "clean.wav")
        noisy, enhanced = (soundfile.read(self.folder / name)[0] for name in ("noisy/s0/u00.wav", "clean.wav"))
        assert np.std(enhanced[9600:10400]) < 0.5 * np.std(noisy[9600:10400]) and np.std(enhanced) > 0.3 * np.std(noisy)
        self.run("python", "-c", "import lmsenh; lmsenh.load('lms')")


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    package = (path for path in (ROOT / "lmsenh").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {str(path.relative_to(ROOT)) for path in package}
    assert any(
        name.endswith(".dist-info/licenses/lmsenh/models/lms/NOTICE") for name in zipfile.ZipFile(wheel).namelist()
    )


def test_the_extras_and_the_pins_have_their_wheels_on_every_python(package_index):
    """Only the recipes may need a compiler. uv resolves for a Python that is not installed, which pip cannot."""
    pythons = list(SpecifierSet(PYTHONS).filter(f"3.{minor}" for minor in range(30)))
    compiled = "--no-binary", "pesq,pocketsphinx"
    cases = [[python, "pyproject.toml", "--extra", "hf", "--extra", "lhotse"] for python in pythons]
    cases += [[pythons[-1], "pyproject.toml", "--extra", "recipes", *compiled]]
    cases += [["3.14", *ROOT.glob("requirements*.txt"), *compiled]]  # the newest that utils/make_env.sh takes
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:", "--python-version"]
    runs = [subprocess.Popen([*resolve, *case], cwd=ROOT, stdout=subprocess.DEVNULL) for case in cases]
    assert not [case for case, run in zip(cases, runs, strict=True) if run.wait()]


def test_lms_from_a_read_only_install_on_the_newest_python_with_the_newest_packages(package_index, wheel, tmp_path):
    subprocess.run([ROOT / "utils/conda_create.sh", tmp_path / "python", f"python{PYTHONS}"], check=True)
    install = Install(tmp_path, wheel, "pytest", python=tmp_path / "python/bin/python")
    subprocess.run(["chmod", "-R", "a-w", install.package], check=True)
    install.train_and_enhance("lms")
    install.enhance_with_the_built_in_model()
    assert not list(install.package.rglob("__pycache__"))
    assert install.compiled()
    # The other tests run with the oldest PyAV, and each release of it brings another FFmpeg.
    files = [ROOT / f"tests/core/test_{name}.py" for name in ("formats", "video", "writing")]
    pytest_there = [install.venv / "bin/pytest", "-q", "-p", "no:cacheprovider", "-W", "error::DeprecationWarning"]
    subprocess.run(
        [*pytest_there, *files, "-k", "plays_it or lacks or tags_are or latin or (picture and mp4)"],
        cwd=tmp_path,
        check=True,
    )


def test_dolphin_and_a_comparison_from_pip_install_git(package_index, need, test_data, tmp_path):
    need("git")
    install = Install(tmp_path, f"git+{ROOT.as_uri()}")
    install.train_and_enhance("dolphin")

    speech = min((test_data / "LibriSpeech").rglob("*.flac"), key=lambda path: path.stat().st_size)
    (tmp_path / "calls").mkdir()
    for path in (speech, *speech.parent.glob("*.trans.txt")):
        shutil.copy(path, tmp_path / "calls")
    compare = "lmsenh", "compare", "--methods", "model", "calls", "out"
    assert 'pip install "lmsenh[compare]"' in install.run(*compare, check=False).stderr
    install.add("lmsenh[compare]")
    assert "lmsenh[hf]" in install.run(*compare, "--recogniser", "hf:openai/whisper-tiny", check=False).stderr
    output = install.run(*compare).stdout
    assert all(word in output for word in ("WER %", "PocketSphinx", "DNSMOS overall", "out/exp/report/index.html"))
