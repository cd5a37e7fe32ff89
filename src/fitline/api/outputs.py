"""The files that a call writes: checked before the work starts, and put in place together when it has ended well."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fitline.errors import FitlineError, UsageError
from fitline.files import PathLike, replacing
from fitline.result import Result

PICTURES = (".png", ".svg", ".pdf")


class Outputs:
    def __init__(self, paths: dict[str, PathLike], staged: ExitStack) -> None:
        self._paths, self._staged = paths, staged

    def write(self, option: str, writer: Callable[[Path], Any]) -> Any:
        """Call `writer` with a scratch path, if the option was given."""
        return writer(self._staged.enter_context(replacing(self._paths[option]))) if option in self._paths else None

    def plot(self, figure: str, *arguments: Any, **options: Any) -> None:
        """`figure` names a function of `fitline.plots`."""
        if "plot" in self._paths:
            from fitline.display import figures

            self.write("plot", lambda path: figures.save_figure(getattr(figures, figure)(*arguments, **options), path))

    def wants(self, option: str) -> bool:
        return option in self._paths

    def table(self, option: str, columns: Callable[[], Mapping[str, Any]]) -> None:
        if self.wants(option):
            from fitline.display.table_file import format_of, packed, write_table

            form = format_of(self._paths[option])
            arrays = {name: np.array(c, object) if isinstance(c, list) else c for name, c in columns().items()}
            self.write(option, lambda path: write_table([packed(form, None, arrays)], form, path))

    def saved(self, result: Any) -> None:
        if self.wants("save"):
            from fitline.storage import dumps

            self.write("save", lambda path: path.write_text(dumps(result), encoding="utf-8"))

    def model(self, model: Result) -> None:
        self.saved(model)
        if any(model.answers):  # the picture is of what was asked
            self.plot("answer", model.answers)
        else:
            self.plot("model", model)
        if "report" in self._paths:
            from fitline.display.report import report_html

            self.write("report", lambda path: path.write_text(report_html(model), encoding="utf-8"))


@contextmanager
def outputs(inputs: Sequence[PathLike], **given: PathLike | None) -> Iterator[Outputs]:
    paths = {option: path for option, path in given.items() if path is not None}
    taken: dict[Path, str] = {}
    for option, path in paths.items():
        if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", "-"):
            raise UsageError(f"--{option} takes the name of a file to write.")
        place = Path(path).expanduser().resolve()
        if option == "plot" and place.suffix.lower() not in PICTURES:
            raise UsageError(f"--plot writes {', '.join(PICTURES)}, and {path} is none of those.")
        if place.is_dir() or not place.parent.is_dir():
            problem = "it is a folder" if place.is_dir() else "its folder does not exist"
            raise FitlineError(f"Cannot write {path}: {problem}.\nGive --{option} another path.")
        if place.is_file() and any(os.path.exists(read) and place.samefile(read) for read in inputs):
            raise UsageError(f"--{option} {path} would overwrite the input.\nGive it another name.")
        if taken.setdefault(place, option) != option:
            raise UsageError(f"--{taken[place]} and --{option} both name {path}.\nGive each its own file.")
    with ExitStack() as staged:
        yield Outputs(paths, staged)
