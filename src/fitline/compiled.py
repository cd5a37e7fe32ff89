"""Compiling with Numba: on first use, cached on disk where that can be done, and said to whoever is waiting."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any

_one_at_a_time = threading.Lock()


def compiled(signature: str, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function that is to run as machine code, without the GIL. Numba loads at its first call."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @cache
        def build() -> Any:
            import numba
            from numba.core import event

            class Notice(event.Listener):
                def on_start(self, happening: Any) -> None:
                    if happening.data["dispatcher"].py_func is function:
                        print("fitline: compiling for this processor, which takes a few seconds.", file=sys.stderr)

                def on_end(self, happening: Any) -> None:
                    pass

            dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
            # This fails if neither the install nor the user's cache folder can be written. Each process then compiles.
            with suppress(RuntimeError):
                dispatcher.enable_caching()
            with event.install_listener("numba:compile", Notice()):
                dispatcher.compile(signature)
            dispatcher.disable_compile()
            return dispatcher

        @wraps(function)
        def call(*arguments: Any) -> Any:
            with _one_at_a_time:
                dispatcher = build()
            return dispatcher(*arguments)

        return call

    return decorate
