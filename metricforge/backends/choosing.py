"""Which backend brings a source's rows to the engine."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from metricforge.backends.memory import Backend, MemoryBackend
from metricforge.io.partitions import Partitioned
from metricforge.io.table import Kind, Source


def backend_of(source: Source, kinds: Mapping[str, Kind], client: Any, block_rows: int) -> Backend:
    """Partitions are streamed here, unless there is a client or they are Dask's own."""
    if client is None and not isinstance(source, Partitioned):
        return MemoryBackend(partial(source.load, kinds))
    if client is None and isinstance(source, Partitioned) and not source.needs_dask:
        from metricforge.backends.long_tables import LongTableBackend

        return LongTableBackend(source, kinds, block_rows)
    from metricforge.backends.dask.backend import DaskBackend

    return DaskBackend(source, kinds, client)
