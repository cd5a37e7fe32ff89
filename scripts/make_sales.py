"""Writes the synthetic sample of stores by week. No row is a real sale: `python scripts/make_sales.py > FILE`."""

import random
from datetime import date, timedelta

REGIONS = {
    "east": ("Ashby", "Elmton", "Kelby", "Oxley"),
    "north": ("Brook", "Fenwick", "Harlow", "Linden"),
    "south": ("Calder", "Dunmore", "Granby", "Marsh"),
}
SEASON = (-70, -55, -25, 0, 30, 65, 85, 70, 15, -15, 5, 120)  # units added in each month
FIRST_WEEK = date(2023, 1, 2)


def store_rows(draw, store, region, weeks):
    size = draw.gauss(0, 1)
    usual_price = 5 + 0.35 * size + draw.gauss(0, 0.15)  # busy stores charge more, which hides the effect of price
    price_effect = draw.gauss(-80, 15)
    luck = 0.0
    for number in range(weeks):
        week = FIRST_WEEK + timedelta(weeks=number)
        price = round(usual_price + draw.gauss(0, 0.4), 2)
        promotion = int(draw.random() < 0.2)
        luck = 0.5 * luck + draw.gauss(0, 25)  # half of a week's luck lasts into the next
        usual_sales = 800 + 110 * size + 0.6 * number + SEASON[week.month - 1]
        sales = usual_sales + price_effect * (price - usual_price) + 90 * promotion + luck
        yield f"{store},{region},{week},{price:.2f},{promotion},{sales:.0f}"


def sales(weeks=104, seed=11):
    draw = random.Random(seed)
    yield "store,region,week,price,promotion,sales"
    for store, region in sorted((store, region) for region, stores in REGIONS.items() for store in stores):
        yield from store_rows(draw, store, region, weeks)


if __name__ == "__main__":
    print(*sales(), sep="\n")
