"""Results go to standard output; notes and errors go to standard error."""

import sys
from collections.abc import Iterable
from typing import TextIO

import click

from metricforge.atomic import write_text
from metricforge.errors import printable
from metricforge.result import Result
from metricforge.results import tables, terminal
from metricforge.results.tables import TextTable


def say(text: str, error: bool = False) -> None:
    click.echo(printable(text, keep="\n"), err=error)


def _looks(stream: TextIO) -> tuple[bool, bool]:
    """Whether it takes styles, and whether it takes only ASCII."""
    return stream.isatty(), not (stream.encoding or "").lower().startswith("utf")


def show_tables(shown: Iterable[TextTable]) -> None:
    click.echo(terminal.render(shown, *_looks(sys.stdout)))


def show_gates(result: Result, error: bool) -> None:
    if text := terminal.closing(result.record, *_looks(sys.stderr if error else sys.stdout)):
        click.echo(f"\n{text}", err=error, nl=False)


def show_result(result: Result) -> None:
    click.echo(terminal.opening(result.findings), nl=False)
    show_tables(tables.every_table(result.record, terminal.MOST_GROUPS))


def show_notes(result: Result) -> None:
    for note in result.notes:
        say(note, error=True)


def write(text: str, output: str | None) -> None:
    """To the file, or else to standard output."""
    if output is None:
        click.echo(text.encode(), nl=False)  # as bytes, so that data is UTF-8 in any locale
    else:
        write_text(output, text)
