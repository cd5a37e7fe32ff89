"""Writes the synthetic sample of a two-way experiment. No plant was grown: `python scripts/make_trial.py > FILE`."""

import numpy as np

# The true harvest at each dose of fertiliser. The tall variety gains little from the second helping.
HARVESTS = {"dwarf": {0: 40, 50: 48, 100: 57}, "tall": {0: 44, 50: 52, 100: 52}}


def trial(plots=6, seed=4):
    random = np.random.default_rng(seed)
    for variety, by_dose in HARVESTS.items():
        for dose, harvest in by_dose.items():
            for _ in range(plots):
                yield f"{variety},{dose},{random.normal(harvest, 3):.1f}"


if __name__ == "__main__":
    print("variety,dose,harvest", *trial(), sep="\n")
