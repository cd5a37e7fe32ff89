"""A file or a table, as partitions of columns. Each format is imported only when it is met."""

from __future__ import annotations

import os
from typing import Any

from fitline.sources.base import ReadOptions, Source

__all__ = ["ReadOptions", "Source", "open_source"]


def open_source(data: Any, options: ReadOptions) -> Source:
    """Open a path, folder, glob, address, `-`, list of paths, dict of columns, or a library's table."""
    from fitline.sources.cells.values import library
    from fitline.sources.options import checked
    from fitline.sources.table import Table

    options = checked(options)
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from fitline.sources.formats.folder import open_paths

        return Table(open_paths(tuple(map(os.fsdecode, paths)), options), options)
    if library(data) == "dask":
        from fitline.sources.formats.dask_frame import open_dask_frame

        return Table(open_dask_frame(data, options), options)
    from fitline.sources.formats.frames import open_frame

    return Table(open_frame(data, options), options)
