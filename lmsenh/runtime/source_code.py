"""Fingerprints of source code and its libraries, so that an edit invalidates results and compiled kernels."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from lmsenh.runtime.compile_cache import kept

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_OWN_HOME = os.path.dirname(_PACKAGE), "lmsenh"
_PARSER = hashlib.sha256(sys.version.encode() + Path(__file__).read_bytes()).digest()
# These modules schedule work or list what can be run. They affect no result.
_PLUMBING = re.compile(r"__init__\.py|(jobs|cli|runtime)/.*|.*/registry\.py")
_PLUMBING_LIBRARIES = {"joblib", "threadpoolctl", "tqdm"}
_NAMED_IMPORT = re.compile(rb'\b(?:files|import_module)\("([\w.]+)"\)')  # by importlib


def code_fingerprints(roots: Iterable[str]) -> dict[str, str]:
    """A digest for each of the modules or scripts, and for all that they import from lmsenh or from beside them.

    Comments, docstrings and layout do not count. Nothing is imported.
    """
    return {name: digest for name, digest in _reached(roots).items() if digest is not None}


def library_versions(roots: Iterable[str]) -> dict[str, str]:
    """The version of each installed library that the same code imports. None of them is imported."""
    packages = {name.partition(".")[0] for name, digest in _reached(roots).items() if digest is None}
    libraries = filter(
        str.isidentifier, packages - {"lmsenh", "__main__"} - sys.stdlib_module_names - _PLUMBING_LIBRARIES
    )
    return {name: version for name in sorted(libraries) if (version := _version(name))}


@cache
def _version(package: str) -> str:
    """A package's version, which is empty if it is not installed."""
    from importlib import metadata  # imported late: enhancing one file does not need it

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # it may be installed under another name, which takes longer to find
        owners = metadata.packages_distributions().get(package, []) if find_spec(package) else []
        return " ".join(sorted(set(map(metadata.version, owners))))


def _reached(roots: Iterable[str]) -> dict[str, str | None]:
    """Every name that is imported, directly or not, with a digest for those modules that count as code."""
    digests: dict[str, str | None] = {}
    waiting = [(root, _home(root)) for root in roots]
    while waiting:
        name, home = waiting.pop()
        if digests.setdefault(name) is None and (path := _code_file(name, home)):
            digests[name], *imports = _read(path)
            waiting += [(module, home) for module in imports]
    return dict(sorted(digests.items()))


def _home(root: str) -> tuple[str, str]:
    """Where a root's own modules lie: a folder, and the one package that counts if libraries are installed there."""
    if "/" in root:
        return os.path.dirname(root), ""
    top = root.partition(".")[0]
    if top == "lmsenh" or not (spec := find_spec(top)) or not spec.origin:
        return _OWN_HOME
    folder = Path(spec.origin).parents[bool(spec.submodule_search_locations)]
    return str(folder), top if folder.name.endswith("-packages") else ""


@cache
def _code_file(name: str, home: tuple[str, str]) -> str | None:
    """The file of a module or script, if it counts as code."""
    path = name if "/" in name else _file(name, *home) or _file(name, *_OWN_HOME)
    is_plumbing = path.startswith(f"{_PACKAGE}/") and _PLUMBING.fullmatch(path, len(_PACKAGE) + 1)
    return path if path and not is_plumbing and os.path.isfile(path) else None


@cache
def _file(module: str, folder: str, package: str) -> str:
    if not module or package not in ("", module.partition(".")[0]):
        return ""
    base = os.path.join(folder, module.replace(".", "/"))
    return next(filter(os.path.isfile, [f"{base}/__init__.py", f"{base}.py"]), "")


@cache
def _read(path: str) -> list[str]:
    """A file's digest, and then the names that may be modules which it imports."""
    with open(path, "rb") as file:
        text = file.read()
    return kept(_PARSER + os.fsencode(path) + text, "parsed", lambda: _parsed(text, path).encode()).decode().split(" ")


def _parsed(text: bytes, path: str) -> str:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # Python reports it when the file is run
        return ""
    imports = [name.decode() for name in _NAMED_IMPORT.findall(text)]
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = _absolute(node, Path(path))
            imports += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return " ".join([hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], *dict.fromkeys(imports)])


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """Every statement, at any depth. Docstrings are removed on the way."""
    for field in ("body", "orelse", "handlers", "finalbody", "cases"):
        block = getattr(parent, field, [])
        block[:] = [node for node in block if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))]
        for node in block:
            yield node
            yield from _statements(node)


def _absolute(node: ast.ImportFrom, path: Path) -> str:
    parents = path.parents[node.level - 1 :] if node.level else []
    packages = takewhile(lambda folder: (folder / "__init__.py").exists(), parents)
    return ".".join([*reversed([folder.name for folder in packages]), *filter(None, [node.module])])
