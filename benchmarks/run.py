"""Runs the named suites, or all of them, each in its own process: `python benchmarks/run.py arrays files`."""

import os
import subprocess
import sys
from pathlib import Path

SUITES = (
    "arrays",
    "textbook",
    "curves",
    "tables",
    "inference",
    "formulas",
    "groups",
    "series",
    "resistant",
    "questions",
    "panels",
    "estimators",
    "lab",
    "files",
    "formats",
    "sweep",
)

if __name__ == "__main__":
    # These two pin BLAS to slower code on some machines, which would flatter fitline.
    settings = {
        name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # or whole processes would be timed compiling their imports
    failed = False
    for suite in sys.argv[1:] or SUITES:
        print(f"\n## {suite}\n\n| work | fitline | how many times faster |\n| --- | --- | --- |", flush=True)
        failed |= (
            subprocess.run([sys.executable, Path(__file__).with_name(f"{suite}.py")], env=settings).returncode != 0
        )
    sys.exit(failed)
