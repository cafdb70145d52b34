"""Rows that are not stored by date, sorted by DuckDB in a temporary folder."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from metricforge.arrays import Array
from metricforge.backends.cutting import cut_at, keys_of
from metricforge.backends.dating import DatedReader
from metricforge.backends.stretches import Load
from metricforge.errors import MetricForgeError
from metricforge.io.partitions import ADDRESS
from metricforge.io.stacking import Vocabulary, joined
from metricforge.io.table import Column, Kind, Table, Zone
from metricforge.progress import progress
from metricforge.scratch import temporary_folder

SORT_MEMORY = "1GB"
SORT_THREADS = 4  # each needs its share of the memory


class _Numbers:
    """Tables as plain numbers and back. DuckDB sees no user's name, text or time zone."""

    def __init__(self, reader: DatedReader, loads: list[Load], kinds: dict[str, Kind]) -> None:
        self._reader = reader
        self._names = list(dict.fromkeys([reader.key, ADDRESS, *kinds]))
        self._words = {n: Vocabulary() for n, kind in kinds.items() if kind in ("text", "label")}
        self._key_type = np.array([load.ends for load in loads]).dtype
        self._zone: Zone | None = None

    def encode(self, table: Table) -> Any:
        self._zone = table.columns[self._reader.key].zone
        return pa.table({f"c{at}": self._plain(table, n) for at, n in enumerate(self._names)})

    def _plain(self, table: Table, name: str) -> Array:
        if name == self._reader.key:
            keys = keys_of(table, name).astype(self._key_type, copy=False)
            return keys.view(np.int64) if keys.dtype.kind in "Mm" else keys
        if name in self._words:
            return self._words[name].encode(table.columns[name]).astype(np.int32, copy=False)
        return table.columns[name].values if name == ADDRESS else table.columns[name].floats()

    def decode(self, batch: Any) -> Table:
        columns = {}
        for name, array in zip(self._names, batch.columns, strict=True):
            values = array.to_numpy()
            if name == self._reader.key:
                columns[name] = Column(values.view(self._key_type), zone=self._zone)
            else:
                words = self._words.get(name)
                columns[name] = words.decode(values) if words else Column(values)
        return self._reader.reader.table(columns)


@contextmanager
def regrouped(
    reader: DatedReader, loads: list[Load], kinds: dict[str, Kind], rows: int
) -> Iterator[Iterator[Table]]:
    """Tables of whole dates, in order. The sort runs on entry, where Ctrl-C can reach it."""
    numbers, label = _Numbers(reader, loads, kinds), reader.reader.label
    with temporary_folder() as folder:
        config: Any = {"memory_limit": SORT_MEMORY, "temp_directory": folder}
        try:
            with closing(duckdb.connect(config=config | {"threads": SORT_THREADS})) as database:
                database.execute("SET enable_progress_bar = false")
                with progress("Sorting by date", len(loads)) as advance:
                    for number, load in enumerate(loads):
                        table = reader.read(load.handles, load.ends, kinds)
                        database.register("batch", numbers.encode(table))
                        store = "INSERT INTO rows" if number else "CREATE TABLE rows AS"
                        database.execute(f"{store} SELECT * FROM batch")
                        advance(1)
                first, rest = _sorted(database)
                with closing(rest):
                    pieces = (
                        b[at : at + rows]
                        for b in chain([first], rest)
                        for at in range(0, len(b), rows)
                    )
                    yield _whole_dates(map(numbers.decode, pieces), reader.key)
        except (duckdb.Error, OSError, RuntimeError) as error:
            # DuckDB reports Ctrl-C in one way within a query, and in another while it calls Python.
            if str(error) == "Query interrupted" or "failed: KeyboardInterrupt" in str(error):
                raise KeyboardInterrupt from None
            if isinstance(error, RuntimeError):
                raise
            raise MetricForgeError(
                f"Cannot sort {label} by date in {folder}: {error} Point TMPDIR at a disk with "
                "more room, or store the rows in date order."
            ) from error


def _sorted(database: Any) -> tuple[Any, Any]:
    """The first batch, which takes the whole sort, and a reader of the rest."""

    def start() -> tuple[Any, Any]:
        # Keeping the stored order within a date keeps a full panel a grid.
        result = pa.RecordBatchReader.from_stream(database.sql("SELECT * FROM rows ORDER BY 1, 2"))
        return result.read_next_batch(), result

    # An Arrow reader does not notice Ctrl-C, so this thread stays free to pass it on.
    with ThreadPoolExecutor(1) as pool:
        sorting = pool.submit(start)
        try:
            return sorting.result()
        finally:
            while not sorting.done():
                database.interrupt()
                wait([sorting], timeout=0.05)


def _whole_dates(tables: Iterator[Table], key: str) -> Iterator[Table]:
    """Each table's last date may go on in the next, so it is held back."""
    held: list[Table] = []
    for table in tables:
        last = table.columns[key].values[-1]
        if held and held[0].columns[key].values[0] == last:
            held.append(table)
            continue
        before, rest = cut_at(table, key, [last])
        yield joined([*held, before])
        held = [rest]
    yield joined(held)
