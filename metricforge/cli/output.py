"""Results go to standard output; notes and errors go to standard error."""

import sys
from collections.abc import Iterable

import click

from metricforge.errors import printable
from metricforge.results import layout, terminal
from metricforge.results.layout import TextTable
from metricforge.results.result import Result


def say(text: str, error: bool = False) -> None:
    click.echo(printable(text, keep="\n"), err=error)


def show_tables(tables: Iterable[TextTable]) -> None:
    unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    click.echo(terminal.render(tables, styled=sys.stdout.isatty(), ascii_only=not unicode))


def show_result(result: Result) -> None:
    show_tables(layout.tables(result.findings, terminal.MOST_GROUPS))


def show_notes(result: Result) -> None:
    for note in result.notes:
        say(note, error=True)
