"""A long table that is too large to hold, read once and dealt out by model to a temporary file."""

import mmap
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from metricforge.arrays import Array, pick, ranges, run_bounds, stable_sort
from metricforge.backends.cutting import keys_of
from metricforge.backends.stretches import runs_of
from metricforge.data.labels import MOST_LABELS, model_column, rows_by_code, without_unused
from metricforge.errors import MetricForgeError, about_column
from metricforge.io.arrow import coded
from metricforge.io.container import read_dates
from metricforge.io.partitions import ADDRESS, Partition, Partitioned, Reader
from metricforge.io.stacking import Vocabulary, joined
from metricforge.io.table import Column, Kind, Table, Zone, label_text

# Some rows of one model that lie together: their segment, and where they start and stop in it.
PIECE = np.dtype([("segment", np.int32), ("start", np.int64), ("stop", np.int64)])


def has_room(rows: int, columns: int) -> bool:
    """Whether the rows would leave half of the temporary folder's free space."""
    try:
        return 2 * rows * 8 * (columns + 1) <= shutil.disk_usage(tempfile.gettempdir()).free
    except OSError:
        return False


@dataclass
class _Segment:
    """Records of one type. Files may differ in a type's width, and then there are several."""

    dtype: np.dtype[np.void]
    offset: int
    rows: int = 0


class DealtTable(Reader):
    """Each load is written sorted by model, with its words as codes. A handle is some pieces.

    The file has no name, so it goes with this object or with the process, however that ends.
    """

    def __init__(
        self, source: Partitioned, kinds: Mapping[str, Kind], column: str, tables: Iterable[Table]
    ) -> None:
        self.label, self._source, self._kinds = source.label, source, kinds
        self._column = column
        self._fields = {name: f"c{at}" for at, name in enumerate((*kinds, ADDRESS))}
        self._segments: list[_Segment] = []
        self._words: dict[str, Vocabulary] = {}
        self._zones: dict[str, Zone | None] = {}
        with self._explaining_failure():
            self._file = tempfile.TemporaryFile(prefix="metricforge-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._pieces = self._deal(tables)
        self.rows = {model: int(_sizes(own).sum()) for model, own in self._pieces.items()}
        # Whether 01/02 is in January is decided once, for all the models.
        self._dates = {name: self._meant(name) for name in self._words if kinds[name] == "date"}

    def whole(self, model: str) -> Table:
        table = self.read([self._pieces[model]], self._kinds)
        return replace(table, notes=[*self._source.notes])

    def parts(self, model: str, rows: int) -> list[Partition]:
        """Of about this many rows each."""
        pieces = self._pieces[model]
        each = [Partition(at, size) for at, size in enumerate(_sizes(pieces).tolist())]
        runs = (pieces[run[0].handle : run[-1].handle + 1] for run in runs_of(each, rows))
        return [Partition(run, int(_sizes(run).sum())) for run in runs]

    def place(self, address: int) -> str:
        return self._source.reader.place(address)

    def read(self, handles: Sequence[Array], kinds: Mapping[str, Kind]) -> Table:
        """Dates come as they are meant, and not as they are stored."""
        pieces, tables = np.concatenate(handles), []
        for first, stop in pairwise(run_bounds(pieces["segment"])):
            own = pieces[first:stop]
            records = pick(self._records(own["segment"][0]), ranges(own["start"], own["stop"]))
            columns = {name: self._decoded(name, records) for name in (*kinds, ADDRESS)}
            tables.append(Table(self.label, columns))
        return self.addressed(without_unused(joined(tables), self._column))

    def _deal(self, tables: Iterable[Table]) -> dict[str, Array]:
        """Each model's pieces. Of far too many models, only some."""
        column, owners, pieces, seen = self._column, [], [], dict[int, None]()
        for table in tables:
            model_column(table, column)
            plain = {name: self._encoded(table, name) for name in self._fields}
            order, codes = stable_sort(plain[column], int(plain[column].max()) + 1)
            bounds = run_bounds(codes)
            owners.append(codes[bounds[:-1]].astype(np.int32))
            pieces.append(self._write(plain, order, bounds))
            seen |= dict.fromkeys(owners[-1][order[bounds[:-1]].argsort()].tolist())
            if len(seen) > MOST_LABELS:
                break
        names, every = self._words[column].values, np.concatenate(pieces)
        by_code = rows_by_code(np.concatenate(owners), len(names))
        found = {label_text(names.item(code)): every[own] for code, own in by_code.items()}
        if names.dtype.kind not in "iu":
            return found
        as_in_memory = coded(Column(names[[*seen]])).in_use().values.tolist()
        return {name: found[name] for name in map(label_text, as_in_memory)}

    def _encoded(self, table: Table, name: str) -> Array:
        column, kind = table.columns[name], self._kinds.get(name, "number")
        if kind == "number":
            return column.values if column.codes is None else column.floats()
        if kind == "date" and column.values.dtype.kind in "Mm":
            self._zones[name] = column.zone
            return keys_of(table, name)
        if kind == "date":
            keys_of(table, name)  # refuses the missing
            column = coded(column).in_use()
        return self._words.setdefault(name, Vocabulary()).encode(column).astype(np.int32)

    def _decoded(self, name: str, records: Array) -> Column:
        values = records[self._fields[name]].copy()
        if name in self._dates:
            return self._dates[name].take(values)
        if name in self._words:
            return self._words[name].decode(values)
        return Column(values, zone=self._zones.get(name))

    def _write(self, plain: dict[str, Array], order: Array, bounds: Array) -> Array:
        fields = {self._fields[name]: values for name, values in plain.items()}
        records = np.empty(len(order), [(field, values.dtype) for field, values in fields.items()])
        for field, values in fields.items():
            records[field] = values.take(order)
        if not self._segments or self._segments[-1].dtype != records.dtype:
            self._segments.append(_Segment(records.dtype, self._file.tell()))
        with self._explaining_failure():
            self._file.write(records.view(np.uint8).data)
            self._file.flush()
        segment, pieces = self._segments[-1], np.empty(len(bounds) - 1, PIECE)
        pieces["segment"] = len(self._segments) - 1
        pieces["start"], pieces["stop"] = segment.rows + bounds[:-1], segment.rows + bounds[1:]
        segment.rows += len(records)
        return pieces

    def _records(self, number: int) -> Array:
        """Mapped anew for each use, so that the pages which were read are let go."""
        segment = self._segments[number]
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, segment.dtype, segment.rows, segment.offset)

    def _meant(self, name: str) -> Column:
        addresses, dates = self._fields[ADDRESS], self._fields[name]

        def first_place(code: int) -> str:
            every = map(self._records, range(len(self._segments)))
            found = (records[addresses][records[dates] == code] for records in every)
            return self.place(int(next(own for own in found if len(own)).min()))

        with about_column(name, self.label):
            stored = Column(self._words[name].values)
            return read_dates(stored, name, self._source.options, first_place)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MetricForgeError(
                f"Cannot split {self.label} by model in {tempfile.gettempdir()}: "
                f"{error.strerror}. Point TMPDIR at a disk with more room."
            ) from error


def _sizes(pieces: Array) -> Array:
    sizes: Array = pieces["stop"] - pieces["start"]
    return sizes
