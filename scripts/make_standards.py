"""Writes the synthetic calibration standards. No row was measured: `python scripts/make_standards.py > FILE`."""

import numpy as np

AMOUNTS = (1, 2, 5, 10, 20, 50, 100, 200)


def standards(replicates=5, seed=2):
    """A straight line whose noise is 4% of the signal, as an instrument's often is."""
    random = np.random.default_rng(seed)
    for amount in AMOUNTS:
        for _ in range(replicates):
            yield f"{amount},{(3 + 48 * amount) * random.normal(1, 0.04):.1f}"


if __name__ == "__main__":
    print("amount,signal", *standards(), sep="\n")
