"""Reads a source the way a scan does, into plain lists."""

import pickle
from typing import NamedTuple

from fitline.sources import open_source
from fitline.sources.base import ReadOptions, Request, Resume

B = "1,2\n2,4\n3,5\n4,4\n5,5\n"
B_COLUMNS = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}


def opened(data, **options):
    return open_source(data, ReadOptions(**options))


def batches(source, request):
    """Every partition and every resumption travels by pickle, as on a cluster."""
    found, partitions = [], source.partitions(request)
    while partition := next(partitions, None):
        try:
            found.append(pickle.loads(pickle.dumps(partition)).read())
        except Resume as resume:
            partitions = pickle.loads(pickle.dumps(resume)).rest()
    return found


class Read(NamedTuple):
    columns: dict
    lines: list
    batches: list


def scan(data, numbers=None, labels=(), **options):
    """By default every column is read, as its own kind. A gap is None."""
    source = opened(data, **options)
    if numbers is None and not labels:
        numbers = [column.name for column in source.columns if column.kind != "label"]
        labels = [column.name for column in source.columns if column.kind == "label"]
    found = batches(source, Request(tuple(numbers or ()), tuple(labels)))
    columns = {name: [] for name in (*(numbers or ()), *labels)}
    lines, above = [], 0
    for batch in found:
        for name, values in batch.numbers.items():
            columns[name] += [None if value != value else value for value in values.tolist()]
        for name, (codes, names) in batch.labels.items():
            columns[name] += [None if code < 0 else names[code] for code in codes.tolist()]
        lines += (batch.lines() + above).tolist()
        above += batch.span
    return Read(columns, lines, found)


def read(data, numbers=None, labels=(), **options):
    return scan(data, numbers, labels, **options).columns


def kinds(data, **options):
    return {column.name: column.kind for column in opened(data, **options).columns}


def skipped(data, **options):
    return [column.name for column in opened(data, **options).columns if column.skip]
