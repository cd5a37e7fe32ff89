"""From each earlier format to the next. A migration changes the file's plain objects, and knows no class."""

from __future__ import annotations

import re
from typing import Any

Saved = dict[str, Any]
_CALENDAR = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"


def _from_1(saved: Saved) -> Saved:
    cluster = saved["design"]["cluster"]
    saved = saved | {"design": saved["design"] | {"clusters": [] if cluster is None else [cluster]}}
    if saved["fitline"] == "summary":
        seen: dict[str, list[str]] = {}
        for name, label in dict.fromkeys(tuple(pair) for cell, _ in saved["cells"] for pair in cell):
            seen.setdefault(name, []).append(label)
        return saved | {
            "labels": _labels_from_1(seen, fitted=False),
            "sums": {"hi": saved["sums"]["high"], "lo": saved["sums"]["low"]},
        }
    # Format 1 had a key for each method but least squares, which was null unless that method was used.
    used = [
        {"name": name, key: saved[key]}
        for name, key in (("penalised", "penalty"), ("descent", "descent"), ("grid", "grid"))
        if saved[key] is not None
    ]
    (method,) = used or [{"name": "least_squares"}]
    sandwich = None if saved["sandwich"] is None else _sandwich_from_1(saved["sandwich"], cluster)
    encoding = {"design": saved["design"], "labels": _labels_from_1(saved["labels"], fitted=True)}
    return saved | {"encoding": encoding, "method": method, "sandwich": sandwich, "choices": _choices_from_1(saved)}


def _labels_from_1(seen: dict[str, list[str]], fitted: bool) -> Saved:
    """Format 1 named numbers by their values, merged no spellings, and put months in the alphabet's order."""
    tallies = {}
    for name, labels in seen.items():
        numbers = all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e[-+]\d+)?", label) for label in labels)
        alike = len({label.lower().rstrip(".,;:! ") for label in labels}) < len(labels)
        spelling = "number" if numbers else "exact" if fitted or alike else "text"
        calendar = all(re.match(_CALENDAR, label, re.IGNORECASE) for label in labels)
        order = labels if fitted else sorted(labels) if calendar else []
        tallies[name] = {
            "column": {"name": name, "spelling": spelling, "order": order},
            "rows": dict.fromkeys(labels, 1),
        }
    return tallies


def _choices_from_1(saved: Saved) -> Saved:
    reading = saved["reading"]
    return {
        "missing": saved["missing"],
        "decimal": {"point": ".", "comma": ","}.get(reading.get("decimal mark")),
        "date_order": {"dmy": "dmy", "mdy": "mdy"}.get(reading.get("date order")),
        "separator": reading.get("separator"),
    }


def _sandwich_from_1(old: Saved, column: str | None) -> Saved:
    if old["kind"] in ("hc0", "hc1", "hc2", "hc3"):
        return old | {"about": f"robust ({old['kind'].upper()})", "df": None, "facts": {}}
    if old["kind"] != "cluster" or not isinstance(column, str):
        raise ValueError
    count = old["clusters"]
    return old | {"about": f"clustered by {column} ({count:,} clusters)", "df": count - 1, "facts": {"clusters": count}}


MIGRATIONS = {1: _from_1}
