"""Compiled loops, and the arrays that they work on.

numba compiles a kernel once for each set of argument types, and its machine code is kept. Later runs load that code
without importing numba, which saves 0.12 CPU s in every process: twice what LMS takes for 4 s of audio. `_compile` and
`_load` rely on numba's internals for that, so pyproject.toml admits only the releases that they fit.

A kernel that takes its output and its scratch space as arguments compiles several times faster than one that
allocates. One that returns an array imports numba to do so.
"""

import ctypes
import math
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from threading import Lock
from types import FunctionType
from typing import Any

import numpy as np

from lmsenh.errors import warn_once
from lmsenh.runtime.compile_cache import kept
from lmsenh.runtime.source_code import code_fingerprints

_CACHE_LINE = 64  # bytes
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_WRAPPER = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)  # self, args, kwargs
_NOT_KEPT = "{}: cannot be written, so every run compiles anew. Free some space there, or set NUMBA_CACHE_DIR."
_ONE_AT_A_TIME = Lock()


class Deferred:
    """A global that compiled code uses, and that needs numba. It is made when such code is first compiled."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.value = cache(make)


def _jitted(function: Any, **options: Any) -> Any:
    from numba import njit

    used = {name: value for name, value in function.__globals__.items() if name in function.__code__.co_names}
    made = {name: value.value() for name, value in used.items() if isinstance(value, Deferred)}
    copy = FunctionType(function.__code__, function.__globals__ | made, None, None, function.__closure__)
    return njit(**_OPTIONS, **options)(copy)


def inline(function: Callable[..., Any]) -> Any:
    """A part of a kernel, which only compiled code can call."""
    return Deferred(lambda: _jitted(function, inline="always"))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop, and keep it for as long as neither its module nor any that this imports is edited.

    It is a function at the top of a module. Its arguments are positional: arrays, numbers, and tuples of them.
    """
    return _Kernel(function)


class _Kernel(Deferred):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(lambda: _jitted(function))
        # Taken now, since the files may be edited before the first call.
        self._identity = function.__qualname__, _source_version(function.__code__.co_filename)
        self._loaded: dict[Any, Any] = {}

    def __call__(self, *args: Any) -> Any:
        types = tuple(map(_type_of, args))
        return (self._loaded.get(types) or self._specialised(types, args))(None, args, None)

    def _specialised(self, types: Any, args: tuple[Any, ...]) -> Any:
        key = repr((self._identity, types, _compiler())).encode()
        with _ONE_AT_A_TIME:
            compiled = kept(key, "kernel", lambda: _compile(self.value(), args), _NOT_KEPT)
            return self._loaded.setdefault(types, _load(compiled))


@cache
def _source_version(file: str) -> dict[str, str]:
    return code_fingerprints([os.path.abspath(file)])


def _type_of(value: Any) -> Any:
    """All that numba's type of an argument depends on."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, "C" if flags.c_contiguous else flags.f_contiguous, flags.writeable
    return (type(value), *map(_type_of, value)) if isinstance(value, tuple) else type(value)


def _compile(jitted: Any, args: tuple[Any, ...]) -> bytes:
    """The object code, the names in it of the entry from Python and of its environment, and that one's constants."""
    from numba import typeof

    if jitted.py_func.__module__.startswith("lmsenh."):
        warn_once("Compiling the inner loops for this processor. This happens once.")
    jitted.compile(signature := tuple(map(typeof, args)))
    result = jitted.overloads[signature]
    names = result.fndesc.llvm_cpython_wrapper_name, result.fndesc.env_name
    return pickle.dumps((result.library._get_compiled_object(), *names, list(result.environment.consts)))


def _load(compiled: bytes) -> Any:
    code, wrapper_name, environment_name, constants = pickle.loads(compiled)
    llvm, environment = _llvm(), _extension("numba._dynfunc").Environment({})
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), llvm.Target.from_default_triple().create_target_machine()
    )
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    environment.consts.extend(constants)
    ctypes.c_void_p.from_address(engine.get_global_value_address(environment_name)).value = id(environment)
    wrapper: Any = _WRAPPER(engine.get_function_address(wrapper_name))
    wrapper.needs = engine, environment
    return wrapper


@cache
def _llvm() -> Any:
    """llvmlite, told the addresses of the C functions that numba's machine code calls."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    memory = _extension("numba.core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    for name, address in memory.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    for name, address in _extension("numba._helperlib").c_helpers.items():
        binding.add_symbol(f"numba_{name}", address)
    return binding


@cache
def _extension(name: str) -> Any:
    """One of numba's C modules, without its package."""
    if name in sys.modules:
        return sys.modules[name]
    spec: Any = PathFinder.find_spec(name, [os.path.join(_numba_folder(), *name.split(".")[1:-1])])
    module = module_from_spec(spec)
    sys.modules.pop(name, None)  # so that a later `import numba` binds it
    return module


@cache
def _numba_folder() -> str:
    spec: Any = find_spec("numba")
    return os.path.dirname(spec.origin)


@cache
def _compiler() -> tuple[Any, ...]:
    """What the machine code is compiled by, and for."""
    target = [os.environ.get(name) for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_BOUNDSCHECK")]
    with open(os.path.join(_numba_folder(), "_version.py"), "rb") as release:
        return release.read(), sys.implementation.cache_tag, np.__version__, target


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE)


def in_lanes(values: np.ndarray, lanes: int, padding: float = 0) -> np.ndarray:
    """An aligned float32 copy, with the last axis padded to whole vectors."""
    count = values.shape[-1]
    copy = aligned((*values.shape[:-1], count + -count % lanes))
    copy[..., :count], copy[..., count:] = values, padding
    return copy
