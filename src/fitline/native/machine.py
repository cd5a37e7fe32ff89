"""From a Python function to machine code, by Numba, and from machine code to something to call, by llvmlite alone."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from fitline.native import lanes

ENTRY = "fitline_entry"


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's own settings can ask for a plainer processor."""
    try:
        from llvmlite import binding

        name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
        features = "" if name == "generic" else binding.get_host_cpu_features().flatten()
    except (ImportError, OSError, RuntimeError):
        name, features = "generic", ""
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


def target() -> tuple[str, ...]:
    """All that code from another machine or another LLVM may differ in."""
    import llvmlite
    from llvmlite import binding

    return binding.get_process_triple(), *processor(), llvmlite.__version__


def compiled(function: Any, helpers: Sequence[Any], arguments: Sequence[Any], fastmath: Sequence[str]) -> bytes:
    import numba
    from llvmlite import binding
    from numba.core.registry import CPUDispatcher
    from numba.extending import register_jitable

    # With no wrappers and no reference counts, the code needs nothing of Numba's or Python's to run.
    options = {"_nrt": False, "error_model": "numpy", "fastmath": set(fastmath)}
    alone = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    for helper in helpers:
        if helper in lanes.INSTRUCTIONS:
            import_module("fitline.native.lanes_llvm")
        else:
            register_jitable(forceinline=True, **options)(helper)
    dispatcher = CPUDispatcher(function, targetoptions=options | alone)
    signature = tuple(map(numba.typeof, arguments))
    dispatcher.compile(signature)
    code = binding.parse_assembly(dispatcher.inspect_llvm(signature))
    entry = code.get_function(dispatcher.overloads[signature].fndesc.mangled_name)
    entry.name = ENTRY
    outside = [
        each.name for each in code.functions if each.is_declaration and re.match("numba|NRT|_?Py|_ZN", each.name)
    ]
    if outside:
        raise RuntimeError(f"the code calls {outside[0]}, which only a running Numba has")
    if len(list(entry.arguments)) != 2 + len(_flat(arguments)):
        raise RuntimeError(f"Numba {numba.__version__} passes arguments in a way that fitline does not know")
    return _machine().emit_object(code)


def linked(machine_code: bytes, example: Sequence[Any]) -> Callable[..., int]:
    """A function that takes arguments of the example's kinds, and runs without the GIL."""
    from llvmlite import binding

    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    types = (ctypes.c_double if isinstance(value, float) else ctypes.c_int64 for value in _flat(example))
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *types)
    entry = prototype(engine.get_function_address(ENTRY))
    engine.detach()  # the code must outlive any thread that is still in it

    def call(*arguments: Any) -> int:
        result, exception = ctypes.c_int64(), ctypes.c_void_p()
        failed = entry(ctypes.byref(result), ctypes.byref(exception), *_flat(arguments))
        assert not failed
        return result.value

    return call


def _machine() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    host = binding.Target.from_triple(binding.get_process_triple())
    return host.create_target_machine(*processor(), opt=3, codemodel="jitdefault", jit=True)


def _flat(arguments: Sequence[Any]) -> list[Any]:
    """As Numba passes them. An array is its owner and its Python object, which are not needed, then its layout."""
    flat: list[Any] = []
    for value in arguments:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            flat += (0, 0, value.size, value.itemsize, _address(value), *value.shape, *value.strides)
        else:
            flat.append(value)
    return flat


def _address(array: Any) -> int:
    if array.size and array.flags.writeable:  # in a third of the time, which counts in a small fit
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return array.ctypes.data
