"""Workers, firms and years, in shuffled rows. How workers move decides how hard the effects are to find."""

import numpy as np
import pandas as pd

FEATURES = ["x1", "x2", "x3", "x4", "x5"]
YEARS = 10


def panel(rows, moves="mixed", ids="dense", seed=0):
    random = np.random.default_rng(seed)
    workers, firms = rows // YEARS, rows // 230
    home = random.integers(0, firms, (workers, 1))
    moved = random.random((workers, YEARS)) < 0.08
    if moves == "mixed":
        firm = random.integers(0, firms, (workers, YEARS))
    elif moves == "few movers":  # 8% a year, to a firm nearby
        firm = (home + np.cumsum(moved * random.integers(-20, 21, moved.shape), axis=1)) % firms
    elif moves == "ring":
        firm = (home + (moved[:, :1] & (np.arange(YEARS) >= YEARS // 2))) % firms
    else:  # mostly nearby, and one move in fifty to anywhere
        far = random.integers(0, firms, moved.shape) * (random.random(moved.shape) < 0.02)
        firm = (home + np.cumsum(moved * (random.integers(-3, 4, moved.shape) + far), axis=1)) % firms
    order = random.permutation(rows)
    codes = {"worker": order // YEARS, "firm": firm.ravel()[order], "year": order % YEARS}
    effect = sum(random.normal(size=workers)[column] for column in codes.values())
    table = {name: random.normal(size=rows) + effect / 2 for name in [*FEATURES, "z"]}
    shock = random.normal(size=rows)
    table["price"] = table["z"] + shock / 2 + random.normal(size=rows)
    table["y"] = sum(table[name] for name in FEATURES) - table["price"] + effect + shock
    for name in ("worker", "firm") if ids != "dense" else ():
        sparse = random.choice(2**31 - 1, workers, replace=False)
        named = sparse if ids == "sparse" else pd.array([f"{name[0]}-{number:x}" for number in sparse], dtype="str")
        codes[name] = named.take(codes[name])
    return pd.DataFrame(table | codes)
