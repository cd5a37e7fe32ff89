"""The step is worked out from the times, and says which times come next."""

import numpy as np
import pytest

from fitline.series.step import spelled_times, step_of


def days(dates):
    return (np.array(dates, "M8[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def every(start, stop, step, unit):
    return np.arange(np.datetime64(start, unit), np.datetime64(stop, unit), step).astype("M8[s]")


MONTH_ENDS = every("2023-02", "2024-03", 1, "M") - np.timedelta64(1, "D")
WEEKDAYS = np.array([day for day in every("2024-06-03", "2024-07-27", 1, "D") if np.is_busday(day.astype("M8[D]"))])
TRADING = WEEKDAYS[np.datetime64("2024-07-04") != WEEKDAYS]
MOVED_WEEK = every("2024-01-05", "2024-04-20", 7, "D") - (np.arange(16) == 12) * np.timedelta64(1, "D")


@pytest.mark.parametrize(
    ("dates", "words", "following"),
    [
        (every("2024-01-01T00", "2024-01-03T00", 1, "h"), "1 hour", ["2024-01-03 00:00", "2024-01-03 01:00"]),
        (every("2024-01-01T00:00", "2024-01-01T02:00", 15, "m"), "15 minutes", ["2024-01-01 02:00"]),
        (every("2024-02-20", "2024-02-29", 1, "D"), "1 day", ["2024-02-29", "2024-03-01"]),
        (every("2024-02-19", "2024-02-24", 1, "D"), "1 day", ["2024-02-24"]),
        (WEEKDAYS, "1 trading day", ["2024-07-29", "2024-07-30"]),
        (TRADING, "1 trading day", ["2024-07-29"]),
        (every("2024-01-01", "2024-02-01", 7, "D"), "1 week", ["2024-02-05"]),
        (MOVED_WEEK, "1 week", ["2024-04-26"]),
        (every("2024-01-29", "2024-04-01", 28, "D"), "4 weeks", ["2024-04-22"]),
        (every("2023-01", "2024-01", 1, "M"), "1 month", ["2024-01-01", "2024-02-01"]),
        (MONTH_ENDS[:-1], "1 month", ["2024-01-31", "2024-02-29", "2024-03-31"]),
        (every("1960-01", "1962-01", 3, "M"), "1 quarter", ["1962-01-01", "1962-04-01"]),
        (every("1990", "2000", 1, "Y"), "1 year", ["2000-01-01", "2001-01-01"]),
        (every("1950", "2000", 10, "Y"), "10 years", ["2000-01-01"]),
    ],
)
def test_dates_are_one_step_apart_and_go_on(dates, words, following):
    times = days(dates)
    step = step_of(times, dated=True)
    assert str(step) == words
    assert np.diff(np.rint(step.places(times))).tolist() == [1] * (len(times) - 1)
    assert spelled_times(step.moved(times[-1:], 1 + np.arange(len(following))), dated=True) == following


@pytest.mark.parametrize(
    ("times", "words", "following"),
    [
        (np.arange(1948, 2004), "1", 2004),
        (np.arange(1950, 2000, 5), "5", 2000),
        (np.arange(1, 500) * 0.1, "0.1", 50),
        ([202310, 202311, 202312, 202401], "1 month", 202402),
        ([20231229, 20231230, 20231231, 20240101], "1 day", 20240102),
        (np.round(1958 + np.arange(120) / 12, 2), "0.0833613", 1968),
    ],
)
def test_numbers_have_steps_too(times, words, following):
    step = step_of(np.array(times, float), dated=False)
    assert str(step) == words
    assert step.moved(times[-1:], 1)[0] == pytest.approx(following, abs=0.01)


def test_an_absent_period_keeps_its_place():
    times = np.delete(days(every("2023-01", "2024-01", 1, "M")), [4, 5])
    assert np.diff(step_of(times, dated=True).places(times)).tolist() == [1, 1, 1, 3, 1, 1, 1, 1, 1]


def test_a_long_hole_in_trading_days_is_not_a_holiday():
    times = np.delete(days(WEEKDAYS), np.arange(10, 20))
    assert np.diff(step_of(times, dated=True).places(times)).max() == 11


@pytest.mark.parametrize("times", [[1.0], [1990, 1992, 1995], np.random.default_rng(0).exponential(size=50).cumsum()])
def test_uneven_times_have_no_step(times):
    assert step_of(np.array(times, float), dated=False) is None
