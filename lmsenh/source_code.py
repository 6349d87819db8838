"""Fingerprints of source code, so that no result and no compiled loop outlives an edit."""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

_PACKAGE = Path(__file__).parent
# These decide where and when work runs, or list what there is to run. They shape no result.
_PLUMBING = re.compile(
    r"__init__\.py|(jobs|cli)/.*|(.*/)?registry\.py|(compile_cache|extras|processes|program|source_code)\.py"
)


def code_fingerprints(roots: Iterable[str], verbatim: bool = False) -> dict[str, str]:
    """A digest for each of the modules or scripts, and for all that they import from lmsenh or from beside them.

    Comments, docstrings and layout do not count, unless `verbatim`, which is quicker. Nothing is imported.
    """
    digests: dict[str, str] = {}
    waiting = [(root, _home(root)) for root in roots]
    while waiting:
        name, home = waiting.pop()
        path = Path(name) if "/" in name else _file(name, *home) or _file(name, _PACKAGE.parent, "lmsenh")
        if name in digests or not (path and path.is_file()) or _is_plumbing(path):
            continue
        digests[name], imports = _read(path, verbatim)
        waiting += [(module, home) for module in imports]
    return dict(sorted(digests.items()))


def _home(root: str) -> tuple[Path, str]:
    """Where a root's own modules lie: a folder, and the one package that counts if libraries are installed there."""
    if "/" in root:
        return Path(root).parent, ""
    top = root.partition(".")[0]
    if top == "lmsenh" or not (spec := find_spec(top)) or not spec.origin:
        return _PACKAGE.parent, "lmsenh"
    folder = Path(spec.origin).parents[bool(spec.submodule_search_locations)]
    return folder, top if folder.name.endswith("-packages") else ""


def _file(module: str, folder: Path, package: str) -> Path | None:
    if not module or package not in ("", module.partition(".")[0]):
        return None
    base = folder.joinpath(*module.split("."))
    return next(filter(Path.is_file, [base / "__init__.py", base.with_suffix(".py")]), None)


def _is_plumbing(path: Path) -> bool:
    return path.is_relative_to(_PACKAGE) and bool(_PLUMBING.fullmatch(str(path.relative_to(_PACKAGE))))


@cache
def _read(path: Path, verbatim: bool) -> tuple[str, list[str]]:
    """A file's digest, and the names that may be modules which it imports."""
    try:
        tree = ast.parse(text := path.read_bytes())
    except SyntaxError:  # Python reports it when the file is run
        return "", []
    imports = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = _absolute(node, path)
            imports += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(text if verbatim else ast.dump(tree).encode()).hexdigest()[:16], imports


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
