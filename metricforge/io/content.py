"""The bytes of a file or a pipe. A file's are read as they are needed, and are not held."""

import gzip
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import pyarrow as pa

from metricforge.errors import MetricForgeError
from metricforge.io.partitions import changed

PIECE_BYTES = 1 << 18


class Content:
    """`path` is "-" for standard input."""

    def __init__(self, path: str, label: str) -> None:
        self._label, self._held = label, None
        self._stamp: tuple[int, ...] | None = None
        with self._refusing():
            if path == "-":
                self._held = sys.stdin.buffer.read()
            else:
                self._path = Path(path).absolute()
                with open(path, "rb") as file:
                    status = os.fstat(file.fileno())
                    if stat.S_ISREG(status.st_mode) and status.st_size:
                        self._stamp = _stamp(status)
                    else:
                        self._held = file.read()

    @property
    def is_file(self) -> bool:
        """Whether it can be read again, which a pipe cannot."""
        return self._stamp is not None

    def unzipped(self) -> "Content":
        if self.read(2) != b"\x1f\x8b":
            return self
        plain = copy(self)
        try:
            plain._held = gzip.decompress(self.read())
        except (EOFError, OSError, zlib.error) as error:
            raise MetricForgeError(
                f"{self._label} is a truncated or damaged gzip file ({error}). "
                "Copy or write it again."
            ) from error
        return plain

    @contextmanager
    def stream(self, start: int = 0) -> Iterator[Any]:
        """An Arrow stream. It closes once unused, since Arrow's threads may outlast an error."""
        with self._refusing():
            held = self._held
            file = pa.OSFile(os.fsencode(self._path)) if held is None else pa.BufferReader(held)
            try:
                file.seek(start)
                yield file
            finally:
                if held is None and _stamp(os.stat(self._path)) != self._stamp:
                    raise changed(self._label, "it was written to")

    def read(self, most: int | None = None) -> bytes:
        with self.stream() as file:
            content: bytes = file.read(most)
        return content

    def pieces(self, start: int) -> Iterator[bytes]:
        with self.stream(start) as file:
            yield from iter(lambda: file.read(PIECE_BYTES), b"")

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, MetricForgeError):
            raise
        except FileNotFoundError:
            raise MetricForgeError(f"There is no file {self._label}. Check the path.") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise MetricForgeError(f"Cannot read {self._label}: {reason}.") from error


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
