"""Opening whatever the caller passed as data, with the reader that its content calls for."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from metricforge.errors import MetricForgeError, listing
from metricforge.io import frames
from metricforge.io.content import Content
from metricforge.io.listing import InBuffer, Location, is_dataset
from metricforge.io.options import ReadOptions
from metricforge.io.table import Kind, Source, Table

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_PICKLE = re.compile(rb"\x80[\x02-\x05]")


def open_sources(data: Any, options: ReadOptions) -> dict[str, Source]:
    """Sources by model name. A lone source has the name ""."""
    if data is None:
        raise MetricForgeError("There is no data. Pass a frame or a file, or y_pred= and y_true=.")
    if not isinstance(data, Mapping):
        return {"": open_source(data, "the data", options)}
    if len(set(map(str, data))) < len(data):
        raise MetricForgeError(f"Two models have the same name as text: {listing(data)}.")
    if not data:
        raise MetricForgeError("The dict of data by model name is empty.")
    return {
        str(name): open_source(each, f"the data of {str(name)!r}", options)
        for name, each in data.items()
    }


def open_source(data: Any, label: str, options: ReadOptions, series: str | None = None) -> Source:
    """`series` names the values of a pandas Series, in place of its own name."""

    def is_a(module: str, *names: str) -> bool:
        loaded = sys.modules.get(module)  # not imported here: its objects prove it loaded
        return loaded is not None and isinstance(data, tuple(getattr(loaded, n) for n in names))

    if isinstance(data, str | os.PathLike):
        if not is_dataset(path := os.fsdecode(data)):
            return WholeFile(path, options).source()
        from metricforge.io.parquet import ParquetDataset

        return ParquetDataset(Location(path), options)
    if is_a("dask.dataframe", "DataFrame"):
        from metricforge.io.dask_frame import DaskFrame

        return DaskFrame(data, label, options)
    if is_a("pandas", "Series"):
        data = data.to_frame(name=series or ("y_true" if data.name is None else data.name))
    if is_a("pandas", "DataFrame"):
        return frames.PandasFrame(data, label, options)
    if is_a("polars", "DataFrame", "LazyFrame"):
        return frames.PolarsFrame(data, label, options)
    if hasattr(data, "__arrow_c_stream__") and not is_a("polars", "Series"):
        import pyarrow as pa

        return frames.ArrowTable(pa.table(data), label, options)
    raise MetricForgeError(
        f"Cannot read {label}, a {type(data).__name__}. Pass a pandas, Polars, Arrow or Dask "
        "table, a path, or a dict of those by model name. Arrays go in y_pred= and y_true=."
    )


class WholeFile:
    """A file that is read whole, or standard input.

    What its reader holds is let go once it is loaded, and read again if more is asked of it.
    """

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.label = "standard input" if path == "-" else path
        self._path, self._options = os.path.expanduser(path), options
        self._content = Content(self._path, self.label)
        self._opened: Source | None = self._open()
        self.names, self.index = self._opened.names, self._opened.index

    def source(self) -> Source:
        """A pipe cannot be read twice, so its table stays open."""
        return self if self._content.is_file else self._reader()

    def _reader(self) -> Source:
        self._opened = self._opened or self._open()
        return self._opened

    def head(self, name: str) -> Sequence[object]:
        return self._reader().head(name)

    def holds_text(self, name: str) -> bool:
        return self._reader().holds_text(name)

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        table, self._opened = self._reader().load(kinds), None
        # Only an error asks where a row stands.
        return replace(table, place=lambda row: self._reader().load(kinds).place(row))

    def _open(self) -> Source:
        label, options = self.label, self._options
        content = self._content.unzipped()
        if not (start := content.read(256)):
            raise MetricForgeError(f"{label} is empty.")
        # Standard input has no suffix, so the first bytes decide. A suffix only serves to call a
        # damaged file damaged, where it would otherwise be taken for text.
        suffix = os.path.splitext(self._path.lower().removesuffix(".gz"))[1]
        if start.startswith(b"PAR1") or suffix in (".parquet", ".pq"):
            from metricforge.io.parquet import ParquetDataset

            return ParquetDataset(InBuffer(label, content.read()), options)
        if start.startswith(b"ARROW1") or suffix in (".feather", ".arrow"):
            return frames.feather_file(content.read(), label, options)
        if start.startswith(_WORKBOOK) or suffix == ".xlsx":
            from metricforge.io.workbook import open_workbook

            return open_workbook(content.read(), label, options)
        if _PICKLE.match(start) or suffix in (".pkl", ".pickle"):
            raise MetricForgeError(
                f"{label} is a pickle, which is never opened, since a pickle can run code. If you "
                "trust it, load it with pandas.read_pickle, and pass the frame or save it as CSV."
            )
        if _JSON.match(start) or suffix in (".jsonl", ".ndjson"):
            from metricforge.io.cells import open_json_lines

            return open_json_lines(content.read(), label, options)
        from metricforge.io.delimited import DelimitedFile

        return DelimitedFile(content, label, options)
