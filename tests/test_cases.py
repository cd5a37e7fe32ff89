"""The cases of the reference data: a command, and the part of its JSON that R or pandas has given."""

import json
import os
from pathlib import Path

import pytest
from expected import assert_holds

FOLDER = Path(os.environ.get("FITLINE_REFERENCE_DATA", "nowhere")).resolve()
CASES = [
    pytest.param(folder, case, id=f"{case['area']}-{case['file']}-{number}")
    for folder in ("awkward", "published", "methods")
    if (FOLDER / folder).is_dir()
    for number, case in enumerate(json.loads((FOLDER / folder / "expected.json").read_text()))
]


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
