"""A loop that runs as machine code where it can, and by its plain path where it cannot.

Machine code is used only after it has given a known answer. So a Numba that is switched off, missing or wrong costs
time, and is never the reason for a failure.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

Run = Callable[..., int]
REPEATS = 100  # of small work, after which loading machine code is likely to be repaid
_one_at_a_time = threading.Lock()


class Loop:
    """Call it as you would `function`, which takes numbers and C-ordered arrays, allocates nothing, and returns an int.

    `function` may use constants and call other plain functions. `plain` does the same job with the same arguments, by
    NumPy. `example` makes a few fresh arguments, on which the two must agree in what they return and in every array
    but those at the places in `scratch`.
    """

    def __init__(
        self,
        function: Run,
        *,
        plain: Run,
        example: Callable[[], Sequence[Any]],
        fastmath: tuple[str, ...] = (),
        scratch: tuple[int, ...] = (),
    ) -> None:
        self.function, self.plain, self.example = function, plain, example
        self.fastmath, self.scratch = fastmath, scratch
        self._code: dict[tuple[Any, ...], Run | None] = {}
        self._calls = 0

    def __call__(self, *arguments: Any) -> int:
        return (self.code_for(*arguments) or self.plain)(*arguments)

    def code_if_repeated(self, *arguments: Any) -> Run | None:
        """For small work, whose plain path must give the same bits: None until it has been asked for many times."""
        self._calls += 1
        return self.code_for(*arguments) if self._calls > REPEATS else None

    def code_for(self, *arguments: Any) -> Run | None:
        """Machine code for arguments of these kinds, or None if the plain path must answer."""
        kinds = tuple(map(_kind, arguments))
        if None in kinds:
            return None
        if kinds not in self._code:
            with _one_at_a_time:
                if kinds not in self._code:
                    self._code[kinds] = self._load(kinds)
        return self._code[kinds]

    def _load(self, kinds: tuple[Any, ...]) -> Run | None:
        helpers: list[Any] = []
        source = source_of(self.function, helpers)
        recipe = Recipe(self.function.__name__, source, lambda: self.function, helpers, self.fastmath)
        return checked_code(recipe, self._example_as(kinds), partial(self._agrees, kinds))

    def _example_as(self, kinds: tuple[Any, ...]) -> list[Any]:
        pairs = zip(self.example(), kinds, strict=True)
        return [kind(value) if kind in (int, float) else np.array(value, kind[0], order="C") for value, kind in pairs]

    def _agrees(self, kinds: tuple[Any, ...], run: Run) -> bool:
        found, wanted = self._example_as(kinds), self._example_as(kinds)
        if tuple(map(_kind, found)) != kinds or run(*found) != self.plain(*wanted):
            return False
        compared = (place for place in range(len(kinds)) if place not in self.scratch)
        return all(np.allclose(found[i], wanted[i], rtol=1e-6, atol=1e-9, equal_nan=True) for i in compared)


class Recipe(NamedTuple):
    name: str
    source: object  # whatever changes when the code would
    function: Callable[[], Any]  # asked for only if it has to be compiled, since its module may import Numba
    helpers: Sequence[Any] = ()
    fastmath: tuple[str, ...] = ()


def checked_code(recipe: Recipe, example: Sequence[Any], is_right: Callable[[Run], bool]) -> Run | None:
    """Machine code for arguments like the example's, from the cache or from Numba; or None if none passes the check."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return None
    from fitline.native import cache, machine

    try:
        entry = cache.entry_for(recipe.name, (recipe.source, recipe.fastmath, [_kind(value) for value in example]))
        if (code := cache.read(entry)) and is_right(run := machine.linked(code, example)):
            return run
        _say("compiling for this processor, which takes a few seconds.")
        code = machine.compiled(recipe.function(), recipe.helpers, example, recipe.fastmath)
        if is_right(run := machine.linked(code, example)):
            cache.write(entry, code)
            return run
        reason = "it gave a wrong answer to its check"
    except Exception as error:  # whatever is the matter with Numba or LLVM, the plain path needs neither
        reason = " ".join(str(error).split())[:300] or type(error).__name__
    _say(f"{recipe.name} cannot run as machine code ({reason}). The slower way gives the same answer.")
    return None


@cache
def _say(message: str) -> None:
    """Once a process, and only if there is anywhere to say it."""
    with suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"fitline: {message}\n")


def _kind(value: Any) -> Any:
    """What the code must be compiled for, or None for a value that it cannot take."""
    if isinstance(value, np.ndarray):
        flags, kind = value.flags, value.dtype
        return (kind, value.ndim) if flags.c_contiguous and flags.aligned and kind.isnative else None
    return float if isinstance(value, float) else int if isinstance(value, int | np.integer) else None


def source_of(function: Any, helpers: list[Any]) -> list[object]:
    """A function's instructions, and the constants and functions that they name. Those functions join `helpers`."""
    source: list[object] = [function.__defaults__]
    blocks = [function.__code__]
    for block in blocks:
        blocks += [inner for inner in block.co_consts if isinstance(inner, CodeType)]
        source += [block.co_code, block.co_names, [c for c in block.co_consts if not isinstance(c, CodeType)]]
        for value in map(function.__globals__.get, block.co_names):
            if isinstance(value, FunctionType) and value not in helpers:
                helpers.append(value)
                source += source_of(value, helpers)
            elif isinstance(value, int | float | tuple | np.generic | np.ndarray):
                source.append(value.tolist() if isinstance(value, np.ndarray) else value)
    return source
