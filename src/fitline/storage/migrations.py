"""From each earlier format to the next. A migration changes the file's plain objects, and knows no class."""

from __future__ import annotations

from typing import Any

Saved = dict[str, Any]


def _from_1(saved: Saved) -> Saved:
    if saved["fitline"] == "summary":
        return saved | {"sums": {"hi": saved["sums"]["high"], "lo": saved["sums"]["low"]}}
    # Format 1 had a key for each method but least squares, which was null unless that method was used.
    used = [
        {"name": name, key: saved[key]}
        for name, key in (("penalised", "penalty"), ("descent", "descent"), ("grid", "grid"))
        if saved[key] is not None
    ]
    (method,) = used or [{"name": "least_squares"}]
    sandwich = None if saved["sandwich"] is None else _sandwich_from_1(saved["sandwich"], saved["design"]["cluster"])
    encoding = {"design": saved["design"], "levels": saved["labels"]}
    return saved | {"encoding": encoding, "method": method, "sandwich": sandwich}


def _sandwich_from_1(old: Saved, column: str | None) -> Saved:
    if old["kind"] in ("hc0", "hc1", "hc2", "hc3"):
        return old | {"about": f"robust ({old['kind'].upper()})", "df": None, "facts": {}}
    if old["kind"] != "cluster" or not isinstance(column, str):
        raise ValueError
    count = old["clusters"]
    return old | {"about": f"clustered by {column} ({count:,} clusters)", "df": count - 1, "facts": {"clusters": count}}


MIGRATIONS = {1: _from_1}
