"""Many labels without one Python object each: whole numbers in a NumPy array, or text in an Arrow array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitline.sources.base import MISSING_SPELLINGS

if TYPE_CHECKING:
    import pyarrow as pa


class Names(Sequence[str]):
    """Labels that become strings only when asked. The whole number 7 and the text "7" are the same label."""

    def __init__(self, array: NDArray[np.int64] | pa.StringArray) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return Names(self.array[index]) if isinstance(index, slice) else str(self.array[index])

    def __iter__(self) -> Iterator[str]:
        return map(str, self.array.tolist())

    def take(self, places: NDArray[Any]) -> Names:
        if isinstance(self.array, np.ndarray):
            return Names(self.array[places])
        from fitline.sources.cells.arrow import to_arrow

        return Names(self.array.take(to_arrow(places)))

    def __contains__(self, label: object) -> bool:
        return any(name == label for name in self)


def names_at(names: Sequence[str], codes: NDArray[Any]) -> list[str]:
    """The labels of a few rows, with "" for a gap."""
    if not isinstance(names, Names) or not len(names):
        return np.array([*names, ""], object)[codes].tolist()
    chosen = names.take(codes.clip(min=0))
    return ["" if code < 0 else name for code, name in zip(codes.tolist(), chosen, strict=True)]


def whole_numbers(names: Sequence[str]) -> NDArray[np.int64] | None:
    """The labels as numbers, if they are held so."""
    return names.array if isinstance(names, Names) and isinstance(names.array, np.ndarray) else None


def as_text(names: Sequence[str]) -> pa.StringArray:
    """Any labels as one Arrow array."""
    from fitline.sources.cells.arrow import strings, to_arrow

    if not isinstance(names, Names):
        return strings(names)
    return to_arrow(names.array).cast("string") if isinstance(names.array, np.ndarray) else names.array


def like_gaps(names: Sequence[str]) -> NDArray[np.intp]:
    """The places of the labels that would be gaps among numbers, such as NA."""
    if whole_numbers(names) is not None:
        return np.zeros(0, np.intp)
    if not isinstance(names, Names):
        return np.flatnonzero([name.casefold() in MISSING_SPELLINGS for name in names])
    import pyarrow.compute as pc

    from fitline.sources.cells.arrow import from_arrow, strings

    return np.flatnonzero(from_arrow(pc.is_in(pc.ascii_lower(names.array), strings(list(MISSING_SPELLINGS)))))
