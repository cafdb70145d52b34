"""Opens a file with the reader that its content calls for."""

import gzip
import mmap
import os
import re
import sys
import zlib

from metricforge.errors import MetricForgeError
from metricforge.files.decoding import Content
from metricforge.files.source import ReadOptions, TableFile

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_FEATHER = b"ARROW1"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def open_table(path: str | os.PathLike[str], options: ReadOptions) -> TableFile:
    """The table in a file, or on standard input if `path` is "-"."""
    options.check()
    path = os.fspath(path)
    name = "standard input" if path == "-" else path
    content = _unzipped(sys.stdin.buffer.read() if path == "-" else _content(path), name)
    start = content[:256]
    if not start:
        raise MetricForgeError(f"{name} is empty.")

    # Standard input has no suffix, so the first bytes decide. A suffix only serves to call a
    # damaged file damaged, where it would otherwise be taken for text.
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    if start.startswith(_PARQUET) or suffix in (".parquet", ".pq"):
        from metricforge.files.columnar import ParquetFile

        return ParquetFile(content, name, options)
    if start.startswith(_FEATHER) or suffix in (".feather", ".arrow"):
        from metricforge.files.columnar import FeatherFile

        return FeatherFile(content, name, options)
    if start.startswith(_WORKBOOK) or suffix == ".xlsx":
        from metricforge.files.workbook import open_workbook

        return open_workbook(content, name, options)
    if _JSON.match(start) or suffix in (".jsonl", ".ndjson"):
        from metricforge.files.json_lines import open_json_lines

        return open_json_lines(content, name, options)
    from metricforge.files.delimited import DelimitedFile

    return DelimitedFile(content, name, options)


def _content(path: str) -> Content:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            if os.fstat(file.fileno()).st_size == 0:  # A pipe has no size, and cannot be mapped.
                return file.read()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except FileNotFoundError:
        raise MetricForgeError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise MetricForgeError(f"Cannot read {path}: {error.strerror}.") from error


def _unzipped(content: Content, name: str) -> Content:
    if content[:2] != _GZIP:
        return content
    try:
        return gzip.decompress(content)
    except (EOFError, OSError, zlib.error) as error:
        raise MetricForgeError(
            f"{name} is a truncated or damaged gzip file ({error}). Copy or write it again."
        ) from error
