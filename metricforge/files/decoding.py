"""Bytes to text."""

import mmap

from metricforge.errors import MetricForgeError

Content = bytes | mmap.mmap


def decode(content: Content, name: str) -> str:
    """The text of a file, or of its first lines, without a byte-order mark."""
    try:
        return str(content, "utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise MetricForgeError(
            f"{name}, line {line}: the text is not UTF-8. "
            'Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from error
