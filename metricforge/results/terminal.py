"""Drawing tables for a terminal. Users' text never becomes markup or a control sequence."""

import io
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from metricforge.errors import printable
from metricforge.results.record import Record
from metricforge.results.tables import TextTable, gates_table

MOST_GROUPS = 80
GAP = 2


def render(tables: Iterable[TextTable], styled: bool = False, ascii_only: bool = False) -> str:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    width = shutil.get_terminal_size((120, 24)).columns
    page = io.StringIO()
    console = Console(file=page, width=10_000, force_terminal=styled, force_jupyter=False)
    for table in tables:
        console.print(Text(printable(table.title), style="bold"))
        rows = [[printable(text) for text in row] for row in (table.header, *table.rows)]
        full = [row for row in rows if len(row) == len(table.header)]
        widths = [max(map(cell_len, column)) + GAP for column in zip(*full, strict=True)]
        for columns in _fitting(widths, table.labels, width):
            console.print(_drawn(rows, columns, table.labels, ascii_only))
            console.line()
        for note in table.footnotes:
            console.print(Text(printable(note), style="dim"), soft_wrap=True)
        console.line(bool(table.footnotes))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines()).rstrip() + "\n"


def opening(findings: list[str]) -> str:
    width = min(shutil.get_terminal_size((120, 24)).columns, 100)
    wrap = partial(textwrap.fill, width=width, break_long_words=False, break_on_hyphens=False)
    return "".join(f"{wrap(printable(line))}\n" for line in findings) + "\n" * bool(findings)


def closing(record: Record, styled: bool = False, ascii_only: bool = False) -> str:
    """The gates, for the end of the output: failures last, and then the verdict."""
    if not record.gates:
        return ""
    table = gates_table(record)
    rising = replace(
        table, title="Gates", rows=sorted(table.rows, key=lambda r: r[0], reverse=True)
    )
    return f"{render([rising], styled, ascii_only)}\n{table.title}\n"


def _fitting(widths: list[int], labels: int, room: int) -> Iterator[list[int]]:
    """The columns in runs that fit the screen, each led by the labels."""
    run = list(range(labels))
    for column in range(labels, len(widths)):
        if len(run) > labels and sum(widths[c] for c in (*run, column)) > room:
            yield run
            run = list(range(labels))
        run.append(column)
    yield run


def _drawn(rows: list[list[str]], columns: list[int], labels: int, ascii_only: bool) -> Any:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    rule = box.Box(str(box.SIMPLE_HEAD).replace("─", "-")) if ascii_only else box.SIMPLE_HEAD
    drawn = Table(box=rule, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in columns:
        drawn.add_column(Text(rows[0][column]), justify="left" if column < labels else "right")
    for row in rows[1:]:
        if len(row) == 1:
            drawn.add_row(Text(row[0], style="italic"))
        else:
            drawn.add_row(*(Text(row[column]) for column in columns))
    return drawn
