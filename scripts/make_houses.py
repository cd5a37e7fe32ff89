"""Writes the synthetic sample of houses. No row is a real sale: `python scripts/make_houses.py > FILE`."""

import random

DISTRICTS = {"centre": 45_000, "east": 0, "north": 15_000, "riverside": 70_000}


def houses(count=120, seed=7):
    draw = random.Random(seed)
    yield "size,bedrooms,age,district,price"
    for _ in range(count):
        size = round(draw.triangular(700, 3800, 1500))
        bedrooms = min(max(round(size / 650 + draw.gauss(0.3, 0.7)), 1), 6)
        age, district = draw.randrange(60), draw.choice(list(DISTRICTS))
        price = 60_000 + 135 * size + 6_000 * bedrooms - 900 * age + DISTRICTS[district] + draw.gauss(0, 28_000)
        yield f"{size},{bedrooms},{age},{district},{round(price, -2):.0f}"


if __name__ == "__main__":
    print(*houses(), sep="\n")
