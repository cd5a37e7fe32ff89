"""The call that made a result, so that a finding can print it again with one thing changed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fitline.options import OPTIONS, idle


@dataclass(frozen=True)
class Call:
    command: str
    paths: tuple[str, ...]  # none for data in memory, whose call is written in Python
    formula: str | None
    options: Mapping[str, Any] = field(default_factory=dict)  # by keyword; a tuple is an option given many times
    arrays: tuple[str, ...] = ()  # the keywords that were given arrays, which a Python call repeats by name

    def changed(self, formula: str | None = None, command: str | None = None, **options: Any) -> Call:
        """An option that is set to None is left out."""
        merged = {**self.options, **options}
        return replace(self, command=command or self.command, formula=formula or self.formula, options=merged)

    def __str__(self) -> str:
        options = {name: value for name, value in self.options.items() if value is not None}
        for name in idle(self.command, options):  # a change may have left it nothing to do
            del options[name]
        formula = [] if self.formula is None else [self.formula]
        if len(self.paths) != 1:
            keywords = {name: repr(value) for name, value in options.items()} | {name: name for name in self.arrays}
            data = repr(list(self.paths)) if self.paths else "X" if "y" in self.arrays else "data"
            arguments = [data, *map(repr, formula), *map("=".join, keywords.items())]
            return f"fitline.{self.command}({', '.join(arguments)})"
        path = re.sub(r"^-(?=.)", "./-", self.paths[0])  # or it would be taken for an option
        flags = (word for name, value in options.items() for word in _flags(name, value))
        return " ".join(["fitline", self.command, *map(shell_word, [path, *formula, *flags])])


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = OPTIONS[name].flag
    if isinstance(value, bool):
        yield flag if value else "--no-" + flag[2:]
    else:
        for each in value if isinstance(value, tuple) else [value]:
            yield from (flag, str(each))


def shell_word(text: str) -> str:
    """In double quotes where those are safe, since they also work on Windows."""
    if shlex.quote(text) == text or re.search(r'["$`\\]|!(?!=)', text):
        return shlex.quote(text)
    return f'"{text}"'
