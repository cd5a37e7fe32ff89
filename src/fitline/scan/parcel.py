"""Work on its way to a Dask worker. It travels as bytes, so that the worker can check its version before opening it."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fitline import version
from fitline.errors import FitlineError
from fitline.scan.run import Kept
from fitline.scan.threads import one_blas_thread

HEAVY_BYTES = 1 << 18


class Parcel(NamedTuple):
    pickled: bytes
    inputs: list[Any]  # `Kept` batches and partitions of a Dask DataFrame, which the worker puts back in their places

    @property
    def has_frames(self) -> bool:
        return not all(isinstance(each, Kept) for each in self.inputs)

    @property
    def heavy(self) -> bool:
        """Whether it is large, as when it holds rows that only this process could read."""
        return len(self.pickled) > HEAVY_BYTES


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        from dask.delayed import Delayed

        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.kinds = (Delayed, Kept)
        self.inputs: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, self.kinds):
            return None
        self.inputs.append(value)
        return len(self.inputs) - 1


class _Opener(pickle.Unpickler):
    inputs: tuple[Any, ...]

    def persistent_load(self, place: int) -> Any:
        return self.inputs[place]


def parcel_of(function: Callable[..., Any], *arguments: Any) -> Parcel:
    pickled = io.BytesIO()
    packer = _Packer(pickled)
    packer.dump(partial(function, *arguments))
    return Parcel(pickled.getvalue(), packer.inputs)


def run_parcel(wanted: str, pickled: bytes, own: int, *inputs: Any) -> Any:
    """On the worker. The first inputs are the parcel's own, and the rest are more arguments."""
    check_version("A Dask worker", version.__version__, wanted)  # it may have joined after the others were checked
    opener = _Opener(io.BytesIO(pickled))
    opener.inputs = inputs
    with one_blas_thread():
        return opener.load()(*inputs[own:])


def check_version(place: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"fitline {found}" if found else "no fitline"
        raise FitlineError(
            f'{place} has {has}, and this is {wanted}.\nRun pip install "fitline[dask]=={wanted}" there.'
        )
