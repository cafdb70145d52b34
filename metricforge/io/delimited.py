"""CSV and its relatives. Arrow reads the rows; the csv module says on which line they stand."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from metricforge.errors import MetricForgeError, counted
from metricforge.io.aliases import ALIASES, MISSING_SPELLINGS, has_usual_name
from metricforge.io.container import Container, StoredColumns, positions_of, to_table
from metricforge.io.content import Content
from metricforge.io.header import ROWS_SEARCHED, decode, find_header
from metricforge.io.options import ReadOptions
from metricforge.io.table import Column, Kind

SEPARATORS = "\t;|,"  # the likelier to stand inside a field, the later
_BLOCK_BYTES = 4 << 20
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Arrow tries these on every number, and a dash among them would slow each negative one. A file
# with a dash for a missing number is read as text instead.
_QUICK_NULLS = [spelling for spelling in MISSING_SPELLINGS if not spelling.startswith("-")]
_WORDS = pa.dictionary(pa.int32(), pa.string())


class DelimitedFile(Container):
    """A table in text, with a header and one separator between fields."""

    def __init__(self, content: Content, label: str, options: ReadOptions) -> None:
        self._content, self.label, self.options = content, label, options
        lines = _first_lines(content)
        text = decode(b"".join(lines), label)
        if "\0" in text:
            raise MetricForgeError(f"{label} is not UTF-8 text. Save it as a UTF-8 CSV file.")
        self._separator = options.separator or max(SEPARATORS, key=partial(_fit, text))
        records = list(self._records(text, strict=False))
        self._header = find_header([cells for _, _, cells in records], label)
        self._head = [cells for _, _, cells in records[self._header.end :]]
        self._header_lines = records[self._header.end - 1][1]
        self._body_start = sum(map(len, lines[: self._header_lines]))

    @property
    def names(self) -> list[str]:
        return self._header.names

    def head(self, name: str) -> Sequence[object]:
        at = self.names.index(name)
        return [row[at].strip() for row in self._head if len(row) == len(self.names)]

    def holds_text(self, name: str) -> bool:
        try:
            head = Column(np.array(self.head(name), dtype=object))
            to_table(self.label, StoredColumns({name: head}), {name: "number"}, self.options)
        except MetricForgeError:
            return True
        return False

    def stored(self, kinds: Mapping[str, Kind]) -> StoredColumns:
        # Arrow takes "1.234" for a decimal, which with a decimal comma it is not.
        number = pa.string() if self.options.decimal == "," else pa.float64()
        try:
            table = self._parse(kinds, number)
        except pa.ArrowInvalid:
            table = self._parse_as_text(kinds)
        if self._has_quotes and table.num_rows != self._line_count:
            self._check_rows()  # A quote left open swallows the rows below it, silently.
        columns = dict(zip(kinds, table.columns, strict=True))
        place = partial(self._place, rows=table.num_rows)
        return StoredColumns(columns, place, self._header.notes, is_typed_in=True)

    def _parse(self, kinds: Mapping[str, Kind], number: Any, on_ragged_row: Any = None) -> Any:
        types = {
            str(position): number if kinds[column] == "number" else _WORDS
            for column, position in positions_of(kinds, self.names, self.label).items()
        }
        if len(self._content.read(self._body_start + 1)) == self._body_start:
            raise MetricForgeError(f"{self.label} has a header but no rows.")
        options = (
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(len(self.names))],
                block_size=_BLOCK_BYTES,
                use_threads=on_ragged_row is None,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char=self._has_quotes and '"',
                newlines_in_values=self._has_quotes,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_QUICK_NULLS,
                check_utf8=False,
            ),
        )
        with self._content.stream(self._body_start) as body:
            table = pyarrow.csv.read_csv(body, *options)
        for chunk in (chunk for column in table.columns for chunk in column.chunks):
            getattr(chunk, "dictionary", chunk).validate(full=True)  # each word once, not each row
        return table

    def _parse_as_text(self, kinds: Mapping[str, Kind]) -> Any:
        """The table with its numbers unparsed, and without lines of mere padding."""

        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self._separator, "").strip() else "skip"

        decode(self._content.read(), self.label)  # Arrow hands the handler text, or fails to.
        try:
            return self._parse(kinds, pa.string(), skip_if_blank)
        except pa.ArrowInvalid as error:
            self._check_rows()
            raise MetricForgeError(f"{self.label} cannot be read as a table: {error}") from error

    @cached_property
    def _has_quotes(self) -> bool:
        return any(b'"' in piece for piece in self._content.pieces(self._body_start))

    @cached_property
    def _line_count(self) -> int:
        count, piece = 0, b""
        for piece in self._content.pieces(self._body_start):
            count += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        return count + (not piece.endswith(b"\n"))

    def _place(self, row: int, *, rows: int) -> str:
        if rows == self._line_count:
            return f"line {self._header_lines + row + 1}"
        return f"line {next(islice(self._row_lines(strict=False), row, None))}"

    def _check_rows(self) -> None:
        for _ in self._row_lines(strict=True):
            pass

    def _row_lines(self, *, strict: bool) -> Iterator[int]:
        """The line on which each row of Arrow's table starts. Refuses a ragged row."""
        text = decode(self._content.read(), self.label)
        for line, _, cells in self._records(text, strict=strict, skip=self._header_lines):
            if len(cells) == len(self.names):
                yield line
            elif "".join(cells).strip():
                raise MetricForgeError(
                    f"{self.label}, line {line}: {counted(len(cells), 'field')}, but the header "
                    f"has {len(self.names)}. Complete or remove the line, and put quotes round "
                    f"any value that contains {self._separator!r}."
                )

    def _records(
        self, text: str, *, strict: bool, skip: int = 0
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Each record's first line, last line and cells."""
        lines = islice(io.StringIO(text, newline=""), skip, None)
        reader = csv.reader(lines, delimiter=self._separator, strict=strict)
        last = skip
        try:
            for cells in reader:
                first, last = last + 1, skip + reader.line_num
                yield first, last, cells
        except csv.Error as error:
            raise MetricForgeError(
                f"{self.label}, line {last + 1}: a quote is not closed at the end of its field "
                f"({error}). Close or remove it."
            ) from error


def _first_lines(content: Content, most: int = 1 << 16) -> list[bytes]:
    start = content.read(most)
    lines = [line[0] for line in islice(_LINE.finditer(start), ROWS_SEARCHED + 1)]
    is_enough = len(lines) > ROWS_SEARCHED or len(start) < most
    return lines[:ROWS_SEARCHED] if is_enough else _first_lines(content, 8 * most)


def _fit(text: str, separator: str) -> tuple[int, int, int]:
    """How well a separator splits the header: into usual names, and as it splits the rows."""
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error:
        return 0, 0, 0
    split = [row for row in rows if len(row) > 1]
    usual = [sum(has_usual_name(role, row) for role in ALIASES) for row in split]
    words = [
        row for row in split if not any(re.search(r"\d[.,;|\t-]\d|^\d+$", cell) for cell in row)
    ]
    widths = Counter(map(len, split))
    return max(usual, default=0), max((widths[len(row)] for row in words), default=0), len(split)
