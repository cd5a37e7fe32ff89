import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(18), 240
    frame = pd.DataFrame(
        {
            "a": rng.uniform(1, 5, rows),
            "b": rng.normal(3, 1, rows),
            "year": rng.integers(2006, 2011, rows).astype(float),
            "g": rng.choice(["east", "north", "west"], rows, p=[0.5, 0.3, 0.2]),
            "h": rng.choice(["no", "yes"], rows, p=[0.3, 0.7]),
            "firm": rng.integers(0, 20, rows),
            "w": rng.integers(1, 4, rows).astype(float),
        }
    )
    frame["z"] = frame.b + rng.normal(size=rows)
    frame["y"] = 2 * np.log(frame.a) + frame.b * (1 + (frame.h == "yes")) + (frame.g == "west") + rng.normal(size=rows)
    return frame
