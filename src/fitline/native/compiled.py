"""Running a Python function as machine code, which Numba compiles once for each kind of processor.

Numba has a cache of its own, but loading Numba to read it takes half a second and 100 MB: as long as fitting five
million rows. So the finished code is cached here instead, and later runs load it with llvmlite alone.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from fitline.errors import FitlineError
from fitline.files import replacing

ENTRY = "fitline_entry"
_one_at_a_time = threading.Lock()
_loaded: dict[object, Callable[..., int]] = {}


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's own settings can ask for a plainer processor."""
    name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    features = "" if name == "generic" else binding.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


def run_compiled(module: str, name: str, *arguments: Any, fastmath: tuple[str, ...] = ()) -> int:
    """Call a function without the GIL. It takes numbers and C-ordered arrays, allocates nothing, and returns an int.

    It is named instead of passed, so that its module is imported only if it has to be compiled.
    """
    kinds = tuple((a.dtype.str, a.ndim) if isinstance(a, np.ndarray) else type(a).__name__ for a in arguments)
    with _one_at_a_time:
        if (key := (module, name, kinds)) not in _loaded:
            _loaded[key] = _load(module, name, kinds, arguments, fastmath)
    return _loaded[key](*arguments)


def _load(module: str, name: str, kinds: object, arguments: Any, fastmath: tuple[str, ...]) -> Callable[..., int]:
    room = Path(__file__).parents[1] / module.split(".")[1]
    sources = [path.read_bytes() for path in (Path(__file__), *sorted(room.glob("*.py")))]
    key = hashlib.sha256(repr((module, name, kinds, processor(), llvmlite.__version__, sources)).encode())
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "fitline")
    path = folder / f"{name}-{key.hexdigest()[:32]}"
    with suppress(OSError):
        saved = path.read_bytes()
        if saved[:32] == hashlib.sha256(saved[32:]).digest():  # damaged code would crash the process
            return _linked(saved[32:], arguments)
    _say_compiling()
    machine_code = _compiled(getattr(import_module(module), name), arguments, fastmath)
    with suppress(OSError, FitlineError):  # where nothing can be written, each process compiles
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(machine_code).digest() + machine_code)
    return _linked(machine_code, arguments)


@cache
def _say_compiling() -> None:
    print("fitline: compiling for this processor, which takes a few seconds.", file=sys.stderr)


def _compiled(function: Any, arguments: Any, fastmath: tuple[str, ...]) -> bytes:
    import numba
    from numba.core.registry import CPUDispatcher

    # With no wrappers and no reference counts, the code needs nothing of Numba's or Python's to run.
    alone = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher = CPUDispatcher(function, targetoptions={**alone, "error_model": "numpy", "fastmath": set(fastmath)})
    signature = tuple(map(numba.typeof, arguments))
    dispatcher.compile(signature)
    code = binding.parse_assembly(dispatcher.inspect_llvm(signature))
    entry = code.get_function(dispatcher.overloads[signature].fndesc.mangled_name)
    entry.name = ENTRY
    needs_numba = any(each.is_declaration and re.match("numba|NRT|_?Py|_ZN", each.name) for each in code.functions)
    if needs_numba or len(list(entry.arguments)) != 2 + len(_flat(arguments)):
        raise FitlineError(f"Numba {numba.__version__} compiles in a way that fitline does not know.\nUpgrade fitline.")
    return _machine().emit_object(code)


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(*processor(), opt=3, codemodel="jitdefault", jit=True)


def _flat(arguments: Any) -> list[Any]:
    """As Numba passes them. An array is its owner and its Python object, which are not needed, then its layout."""
    flat: list[Any] = []
    for value in arguments:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            flat += (0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides)
        else:
            flat.append(value)
    return flat


def _linked(machine_code: bytes, example: Any) -> Callable[..., int]:
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    types = (ctypes.c_double if isinstance(value, float) else ctypes.c_int64 for value in _flat(example))
    entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *types)(
        engine.get_function_address(ENTRY)
    )
    engine.detach()  # the code must outlive any thread that is still in it

    def call(*arguments: Any) -> int:
        result, exception = ctypes.c_int64(), ctypes.c_void_p()
        failed = entry(ctypes.byref(result), ctypes.byref(exception), *_flat(arguments))
        assert not failed
        return result.value

    return call
