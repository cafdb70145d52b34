"""Dates, timestamps and eras that are written as text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from metricforge.errors import MetricForgeError
from metricforge.files.arrays import first_true, integers
from metricforge.files.date_layouts import Describe, parse_by_format, parse_by_layout

_WITH_OFFSET = r"(:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)$"
_COMPACT_DATE = r"^(19|20)\d\d(\d{4}(\d{4}|\d{6}|\.0)?|0[1-9]|1[0-2])$"
_EPOCH_MILLISECONDS = r"^\d{12,13}$"
_MONTH_AND_YEAR = r"(?i)^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d{4}$"
_ERA = r"^(?P<word>[A-Za-z]*[ _]?)(?P<number>-?\d{1,19})(?:\.0)?$"


def utc_offsets(texts: Any) -> NDArray[Any] | None:
    """How far ahead of UTC each of the texts that `parse_dates` read is; None if none says."""
    texts = pc.utf8_trim_whitespace(texts.cast(pa.string()))
    if first_true(_is_aware(texts[:1])) is None:
        return None
    written = pc.replace_substring_regex(
        texts, r"^.*[^-+](?:([-+]\d\d):?(\d\d)?|Z|UTC|GMT)$", r"\1\2"
    )
    coded = written.dictionary_encode()
    minutes = [
        int(f"{offset[0]}1") * (60 * int(offset[1:3]) + int(offset[3:] or 0)) if offset else 0
        for offset in coded.dictionary.to_pylist()
    ]
    return np.array(minutes, dtype="m8[m]")[integers(coded.indices)]


def parse_dates(texts: Any, date_format: str | None, where: Callable[[int], str]) -> NDArray[Any]:
    """Distinct texts as datetime64 in their local time, or as int64 if they are eras.

    `where(i)` says where the i-th text stands, for messages.
    """
    texts = pc.utf8_trim_whitespace(texts.cast(pa.string()))
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()

    def describe(position: int) -> str:
        return f"{where(position)}: {texts[position].as_py()!r}"

    # ISO dates are beyond doubt, and a workbook's real dates arrive so whatever the format says.
    if (dates := _from_iso(texts)) is not None and not (date_format or "").startswith("%Y-%d"):
        return dates
    is_aware = _is_aware(texts)
    if (aware := first_true(is_aware)) is None:
        return _from_local(texts, date_format, describe)
    if (naive := first_true(pc.invert(is_aware))) is not None:
        raise MetricForgeError(
            f"{describe(naive)} has no UTC offset, but {describe(aware)} has one. "
            "Write every timestamp with its offset, or none."
        )
    local = pc.replace_substring_regex(texts, _WITH_OFFSET, r"\1")
    local_format = date_format and date_format.removesuffix("%z").removesuffix("%Z").rstrip()
    dates = None if local_format else _from_iso(local)
    if dates is None:
        dates = _from_local(local, local_format, describe)
    return dates


def _is_aware(texts: Any) -> Any:
    return pc.match_substring_regex(texts, _WITH_OFFSET)


def _all_match(texts: Any, pattern: str) -> bool:
    # The first few settle most columns, at no cost.
    return all(
        pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[:10], texts)
    )


def _from_iso(texts: Any) -> NDArray[Any] | None:
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(pa.timestamp(unit))  # A failing cast of them all is slow.
            return integers(texts.cast(pa.timestamp(unit))).view(f"datetime64[{unit}]")
    return None


def _from_local(texts: Any, date_format: str | None, describe: Describe) -> NDArray[Any]:
    if date_format:
        return parse_by_format(texts, date_format, describe)
    if not _all_match(texts, _COMPACT_DATE):
        if _all_match(texts, _EPOCH_MILLISECONDS):  # As pandas writes dates in JSON.
            return integers(texts).view("datetime64[ms]").astype("datetime64[us]")
        if _all_match(texts, _ERA) and not _all_match(texts, _MONTH_AND_YEAR):
            return _eras(texts, describe)
    return parse_by_layout(texts, describe)


def _eras(texts: Any, describe: Describe) -> NDArray[Any]:
    parts = pc.extract_regex(texts, _ERA)
    words = pc.utf8_lower(parts.field("word"))
    if (other := first_true(pc.not_equal(words, words[0]))) is not None:
        raise MetricForgeError(
            f"{describe(other)} is not named like {describe(0)}, so their order is unknown. "
            "Number the eras in one way, or give date_format (--date-format) if they are dates."
        )
    # Among dates such as 20240131, a mistyped one must not turn them all into eras.
    is_date = pc.match_substring_regex(texts, r"^(19|20)\d\d[01]\d[0-3]\d$")
    if 2 * pc.sum(is_date).as_py() > len(texts):
        return parse_by_layout(texts, describe)
    try:
        return integers(parts.field("number"))
    except pa.ArrowInvalid as error:
        largest = int(np.argmax(integers(pc.utf8_length(texts))))
        raise MetricForgeError(f"{describe(largest)} is too large for an era.") from error
