"""Comparing a result with the part of it that is known."""

import pytest


def assert_holds(got, wanted, rel, key=""):
    if isinstance(wanted, dict):
        got = {record["name"]: record for record in got} if isinstance(got, list) else got
        for name, part in wanted.items():
            assert_holds(got[name], part, rel, name)
    elif isinstance(wanted, list):
        if key == "effects":
            got, wanted = (
                sorted(side, key=lambda row: (row["column"], row.get("label") or "")) for side in (got, wanted)
            )
        for one, other in zip(got, wanted, strict=True):
            assert_holds(one, other, rel, key)
    elif isinstance(wanted, int | float):
        assert got == pytest.approx(wanted, rel=rel, abs=1e-9 if key == "p" else 0), key
    else:
        assert got == wanted, key
