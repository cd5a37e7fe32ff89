"""The fits of several quantiles for use elsewhere: an expression for each, or their one table."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from typing import Any

from fitline.display.equation import equation_digits
from fitline.display.exports import exported
from fitline.display.exports.by_group import exported_groups
from fitline.display.exports.markup import latex_number, latex_table, latex_text, markdown_table, markdown_text
from fitline.display.fan import fan_table
from fitline.display.table_file import packed, write_table
from fitline.groups.fan import Fan
from fitline.result import Result


def exported_fan(
    fan: Fan, columns: Callable[[], Mapping[str, Any]], to: str, original_scale: bool, dialect: str | None
) -> str:
    one: Any = exported if isinstance(fan.fits[0], Result) else exported_groups
    texts = [one(fit, to, original_scale, dialect) for fit in fan.fits]  # which also refuses what does not apply
    if to == "sql":
        names = (f"quantile_{quantile:.10f}".rstrip("0").replace(".", "_") for quantile in fan.quantiles)
        return ",\n".join(f"{text} AS {name}" for text, name in zip(texts, names, strict=True))
    if to == "excel":
        return "\t".join(texts)  # pasted, they fill cells side by side
    if to == "csv":
        write_table([packed("csv", None, columns())], "csv", text := io.BytesIO())
        return text.getvalue().decode().removesuffix("\n")
    header, rows, _ = fan_table(dict(zip(*fan, strict=True)), max(map(equation_digits, fan.fits)))
    if to == "markdown":
        return markdown_table([header, *([markdown_text(name), *figures] for name, *figures in rows)])
    terms = [[latex_text(name), *map(latex_number, figures)] for name, *figures in rows]
    return latex_table([[list(map(latex_text, header))], terms], "r")
