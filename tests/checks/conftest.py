import csv
import json
import shlex

import numpy as np
import pytest


@pytest.fixture
def draw():
    return np.random.default_rng(20)


@pytest.fixture
def write(command):
    """Writes columns as a CSV file in the command's folder, and gives its name."""

    def written(columns, name="data.csv"):
        with open(name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return name

    return written


@pytest.fixture
def findings(command):
    """Runs a command, given in words or as a finding printed it. Gives its findings by code, in their order."""

    def found(*words):
        if len(words) == 1:
            program, *words = shlex.split(words[0])
            assert program == "fitline"
        result = command(words[0], "--json", *words[1:])
        assert result.exit_code == 0, result.stderr
        return {finding["code"]: finding for finding in json.loads(result.stdout)["findings"]}

    return found
