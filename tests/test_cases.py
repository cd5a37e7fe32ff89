"""The cases of the reference data: a command, and the part of its JSON that R or pandas has given."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("FITLINE_REFERENCE_DATA", "nowhere")).resolve()
CASES = [
    pytest.param(folder, case, id=f"{case['area']}-{case['file']}-{number}")
    for folder in ("awkward", "published", "methods")
    if (FOLDER / folder).is_dir()
    for number, case in enumerate(json.loads((FOLDER / folder / "expected.json").read_text()))
]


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


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_the_command_gives_the_known_answer(command, folder, case):
    saving = ["--save", "model.json"] if "predict" in case else []
    run = command("fit", FOLDER / folder / case["file"], *case["fit"], *saving, "--json")
    if "refused" in case:
        assert run.exit_code and case["refused"] in run.stderr
        return
    assert run.exit_code == 0, run.stderr
    if saving:
        run = command("predict", "model.json", *case["predict"], "--json")
        assert run.exit_code == 0, run.stderr
    result = json.loads(run.stdout)
    assert_holds(result, case.get("expect", {}), case["rel"])
    if "finding" in case:
        assert case["finding"] in [finding["code"] for finding in result["findings"]]
