import time

import numpy as np

ROWS = 20_000


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def least_squares(columns):
    """LAPACK's answer for y ~ a + b."""
    features = np.column_stack([np.ones(len(columns["y"])), columns["a"], columns["b"]])
    return np.linalg.lstsq(features, columns["y"])[0]
