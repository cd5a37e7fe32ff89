import pickle
from collections import defaultdict
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from fitline.doubled import Doubled
from fitline.sources import open_source
from fitline.sources.base import ReadOptions, Request
from fitline.summary import hashing, index
from fitline.summary.keyed import Keyed, keys_in, keys_of, sums_by

KINDS = {
    "close": lambda ids: ids - 50,
    "scattered": lambda ids: ids * 7_046_029_254_386_353_131,
    "text": lambda ids: pa.array([f"é{'x' * (each % 19)}{each}" for each in ids.tolist()]),
}


def record(columns, values):
    codes, keys = keys_of(columns)
    return Keyed(keys, sums_by(codes, values[None], len(keys)))


def as_dict(keyed):
    return dict(zip(zip(*keyed.keys.labels(), strict=True), keyed.sums[:, 0].tolist(), strict=True))


@pytest.mark.parametrize("rows", [300, 70_000])
@pytest.mark.parametrize("kinds", [["close"], ["scattered"], ["text"], ["text", "close", "scattered"]])
def test_any_split_of_the_rows_gives_the_sums_of_a_dictionary(kinds, rows):
    random = np.random.default_rng(1)
    columns = [KINDS[kind](random.integers(0, rows // 2 if len(kinds) == 1 else 30, rows)) for kind in kinds]
    values = random.integers(-9, 9, rows).astype(float)
    expected = defaultdict(float)
    for *key, value in zip(*(column.tolist() for column in columns), values.tolist(), strict=True):
        expected[tuple(map(str, key))] += value
    cuts = [slice(0, 0), slice(0, 7), slice(7, rows // 2), slice(rows // 2, rows)]
    parts = [record([column[cut] for column in columns], values[cut]) for cut in cuts]
    assert as_dict(reduce(Keyed.__add__, parts)) == expected
    assert as_dict(reduce(Keyed.__add__, pickle.loads(pickle.dumps(parts[::-1])))) == expected


@pytest.mark.parametrize("count", [50, 30_000])
@pytest.mark.parametrize("kind", KINDS)
def test_keys_are_found_and_strangers_are_not(kind, count):
    make = KINDS[kind]
    _, known = keys_of([make(np.arange(count)), np.arange(count) % 3])
    asked = np.arange(-5, count + 5)
    _, others = keys_of([make(asked), np.where(asked == 4, 2, asked % 3)])
    assert known.find(others).tolist() == [each if 0 <= each < count and each != 4 else -1 for each in asked]


def test_a_number_and_its_text_are_one_key():
    total = record([np.array([7, 8])], np.ones(2)) + record([pa.array(["x", "7"])], np.ones(2))
    assert as_dict(total) == {("7",): 2, ("8",): 1, ("x",): 1}


def test_labels_with_one_hash_stay_apart(monkeypatch):
    hashed = index._hashed
    monkeypatch.setattr(index, "_hashed", lambda texts, seed: hashed(texts, seed) if seed else hashed(texts, seed) % 5)
    assert len(keys_of([KINDS["text"](np.arange(30_000))])[1]) == 30_000


def test_doubled_sums_and_ranges_merge():
    def one(ids, value):
        values = np.full(2, value)
        return Keyed(keys_of([np.array(ids)])[1], Doubled(values), values, values)

    total = one([1, 2], 1.0) + one([3, 2], 1e-20)
    assert (total.sums.hi.tolist(), total.sums.lo.tolist()) == ([1, 1, 1e-20], [0, 1e-20, 0])
    assert (total.low.tolist(), total.high.tolist()) == ([1, 1e-20, 1e-20], [1, 1, 1e-20])


@pytest.mark.parametrize("labels", [["-1", "2", "2.5", "10"], ["10", "2", "a", "b"]])
def test_labels_are_ordered_by_value_only_if_all_are_numbers(labels):
    _, keys = keys_of([pa.array(labels[::-1] * 2), np.repeat([5, 3], 4)])
    assert keys[keys.order()].labels() == [np.repeat(labels, 2).tolist(), ["3", "5"] * 4]


@pytest.mark.parametrize("rows", [12, 30_000])
@pytest.mark.parametrize("uncoded", [(), ("a", "b")])
def test_a_batchs_rows_get_their_keys_and_gaps_get_none(rows, uncoded):
    a, b = [None if row == 3 else f"k{row % 5}" for row in range(rows)], np.arange(rows) % 2
    source = open_source(pa.table({"a": a, "b": b}), ReadOptions())
    batch = next(source.partitions(Request(labels=("a", "b"), uncoded=uncoded))).read()
    codes, keys = keys_in(batch, ["a", "b"], np.arange(rows) != 4)
    named = list(zip(*keys.labels(), strict=True))
    assert len(named) == len(set(named))
    assert [named[code] if code >= 0 else None for code in codes] == [
        None if row in (3, 4) else (a[row], str(b[row])) for row in range(rows)
    ]
    assert np.array_equal(np.delete(keys.of_rows(batch, ["a", "b"]), 4), np.delete(codes, 4))


def test_the_table_runs_as_machine_code():
    assert hashing.is_compiled(for_text=True)
