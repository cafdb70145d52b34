"""Drawing tables for a terminal. Users' text never becomes markup or a control sequence."""

import io
import shutil
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from metricforge.errors import printable
from metricforge.results.record import Record
from metricforge.results.tables import TextTable, gates_table

MOST_GROUPS = 80
GAP = 2
Painter = Callable[[str, str], str]  # gives a text in a style


def render(tables: Iterable[TextTable], styled: bool = False, ascii_only: bool = False) -> str:
    from rich.cells import cell_len

    width = shutil.get_terminal_size((120, 24)).columns
    paint = _painter() if styled else lambda text, style: text
    lines: list[str] = []
    for table in tables:
        lines.append(paint(printable(table.title), "bold"))
        rows = [[printable(text) for text in row] for row in (table.header, *table.rows)]
        full = [row for row in rows if len(row) == len(table.header)]
        widths = [max(map(cell_len, column)) + GAP for column in zip(*full, strict=True)]
        for columns in _fitting(widths, table.labels, width):
            lines += [*_drawn(rows, columns, table.labels, "-" if ascii_only else "─", paint), ""]
        lines += [paint(printable(note), "dim") for note in table.footnotes]
        lines += [""] * bool(table.footnotes)
    return "\n".join(map(str.rstrip, lines)).rstrip() + "\n"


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


def _painter() -> Painter:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=io.StringIO(), force_terminal=True, force_jupyter=False)

    def paint(text: str, style: str) -> str:
        with console.capture() as painted:
            console.print(Text(text, style=style), end="", soft_wrap=True)
        return painted.get()

    return paint


def _drawn(
    rows: list[list[str]], columns: list[int], labels: int, rule: str, paint: Painter
) -> Iterator[str]:
    """By hand, since rich's own tables take as long to draw a model as it takes to score one."""
    from rich.cells import cell_len

    widths = {c: max(cell_len(row[c]) for row in rows if c < len(row)) for c in columns}

    def line(row: list[str]) -> str:
        pads = ((c, " " * (width - cell_len(row[c]))) for c, width in widths.items())
        return (" " * GAP).join(row[c] + pad if c < labels else pad + row[c] for c, pad in pads)

    yield paint(line(rows[0]).rstrip(), "bold")
    yield rule * (sum(widths.values()) + GAP * (len(columns) - 1))
    for row in rows[1:]:
        yield paint(row[0], "italic") if len(row) == 1 else line(row)
