"""The commands and their options. Each imports its work late, so that --help is quick."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from metricforge.atomic import ReaderLeft
from metricforge.cli.streams import guard_streams
from metricforge.errors import MetricForgeError, printable

GATE_FAILED, BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141

plugin_option = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE", help="An extra plugin: a .py file."
)
report_option = click.option("--report", metavar="PATH.html", help="Also write the HTML report.")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        guard_streams()
        # A glob is one model. On Windows click would expand it into a model for each file.
        options["windows_expand_args"] = False
        return super().main(*args, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_status():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_status():
            return super().invoke(ctx)


@contextmanager
def _exit_status() -> Iterator[None]:
    """Click's and Python's own handlers would exit with 1, which here means that a gate failed."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except ReaderLeft:
        raise click.exceptions.Exit(BROKEN_PIPE) from None
    except BaseException as error:  # a plugin's sys.exit and a Rust library's panic too
        with suppress(OSError, ValueError):  # standard error may be what failed
            if isinstance(error, click.ClickException):
                error.show()
            else:
                click.echo(printable(_message(error), keep="\n"), err=True)
        interrupted = isinstance(error, KeyboardInterrupt)
        raise click.exceptions.Exit(INTERRUPTED if interrupted else BAD_INPUT) from None


@contextmanager
def _without_collecting() -> Iterator[None]:
    """What imports make lives until the exit, so the search for garbage may pass over it."""
    if "metricforge.api" in sys.modules or not gc.isenabled():  # within another program
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, MetricForgeError):
        return f"Error: {error}"
    if isinstance(error, MemoryError):
        return "Error: Out of memory. See docs/large-data.md for what each card needs."
    return f"Error: Unexpected {type(error).__name__}: {' '.join(str(error).split())}"


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="metricforge")
def main() -> None:
    """Are a model's predictions worth trading?

    Exit status: 0 done, 1 a gate failed, 2 bad input or any other error.
    """
    atexit.register(gc.freeze)  # a last collection over every library only delays the exit


@main.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--card", multiple=True, metavar="NAME|PATH", help="A card, or metrics with commas.")
@click.option("--by", multiple=True, metavar="KEYS", help="A table by year, symbol or any column.")
@click.option("--rolling", metavar="N", help="A trailing window: N dates, or such as 90d.")
@click.option("--y-pred", multiple=True, metavar="COL", help="Predictions; repeat for more models.")
@click.option("--y-true", multiple=True, metavar="COL", help="Outcomes; repeat for a decay table.")
@click.option("--date", multiple=True, metavar="COL", help="The date column; repeat for the time.")
@click.option("--symbol", metavar="COL", help="The symbol column.")
@click.option("--weight", metavar="COL", help="A column of weights.")
@click.option("--model", metavar="COL", help="The model column of a long table.")
@click.option(
    "--horizon",
    multiple=True,
    metavar="N",
    help="Dates an outcome spans, or such as 4h. [measured]",
)
@click.option("--outcome", metavar="KIND", help="return, price, class or score. [as they look]")
@click.option("--periods-per-year", type=float, metavar="N", help="[from the dates]")
@click.option("--where", metavar="FORMULA", help="The universe, such as 'adv > 5e6'.")
@click.option("--signal", metavar="FORMULA", help="Replaces the prediction.")
@click.option("--neutralize", multiple=True, metavar="COL", help="Take this out of the signal.")
@click.option("--position", metavar="RULE", help="Such as quantile or rank, or a formula. [sign]")
@click.option("--quantiles", type=int, metavar="N", help="Buckets of the signal. [5]")
@click.option("--k", "-k", type=int, metavar="N", help="How many of the highest to hold. [10]")
@click.option("--max-weight", type=float, metavar="X", help="The largest share in one symbol.")
@click.option("--rebalance", metavar="N|UNIT", help="Trade every N dates, or each week or month.")
@click.option("--hold", type=int, metavar="N", help="Hold each date's book for N dates.")
@click.option("--cost", metavar="X|COL", help="The cost of each unit traded. [0]")
@click.option("--benchmark", metavar="COL", help="A benchmark's returns. [the universe]")
@click.option("--meta-model", metavar="COL", help="Numerai's meta model.")
@click.option("--features", multiple=True, metavar="COL", help="Columns, or such as 'feature_*'.")
@click.option("--ci", type=float, metavar="LEVEL", help="Add intervals, such as 0.95.")
@click.option("--resamples", type=int, metavar="N", help="Bootstrap draws. [1000]")
@click.option("--seed", type=int, metavar="N", help="Seeds the bootstrap. [0]")
@click.option("--baseline", metavar="MODEL", help="A model, always_long or last_outcome.")
@click.option("--proba", multiple=True, metavar="CLASS=COL", help="A class's score column.")
@click.option("--classes", "--class", multiple=True, metavar="CLASS=LABEL", help="A class's label.")
@click.option("--band", multiple=True, metavar="X[,Y]", help="No action within X of 0.")
@click.option("--threshold", multiple=True, metavar="CLASS=X", help="The score that calls a class.")
@click.option("--returns", metavar="COL", help="A classifier's column of returns.")
@click.option("--outcomes", metavar="FILE", help="Take the outcomes from a second file.")
@click.option("--prices", metavar="FILE", help="Compute the outcomes from prices.")
@click.option("--price", metavar="COL", help="The price column.")
@click.option("--delay", type=int, metavar="N", help="Dates from signal to entry. [0]")
@click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y.")
@click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,")
@click.option("--separator", metavar="CHAR", help="Between the cells of a text file. [detected]")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--option", multiple=True, metavar="NAME=VALUE", help="Such as cost=0.0005.")
@plugin_option
@click.option("--threads", type=int, metavar="N", help="CPU threads. [all]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@click.option("--format", "form", type=click.Choice(["table", "json", "csv", "markdown", "junit"]))
@click.option("--output", metavar="PATH", help="Write the result here, not to standard output.")
@report_option
def score(**options: Any) -> None:
    """Score predictions. Several files are several models; - is standard input."""
    with _without_collecting():
        from metricforge.cli.scoring import score_files

    if not score_files(**options):
        raise click.exceptions.Exit(GATE_FAILED)


@main.command(params=[p for p in score.params if p.name not in ("by", "rolling", "report")])
@click.option("--metric", metavar="NAME", help="What to rank by. [the card's first headline]")
@click.option("--trials", type=int, metavar="N", help="How many were tried in all. [those given]")
def screen(**options: Any) -> None:
    """Rank many signals, such as --y-pred 'mom_*', and say how many beat luck."""
    with _without_collecting():
        from metricforge.cli.screening import screen_files

    if not screen_files(**options):
        raise click.exceptions.Exit(GATE_FAILED)


@main.command()
@report_option
def demo(report: str | None) -> None:
    """Score two models and a classifier on synthetic data."""
    from metricforge.cli.demo import run_demo

    run_demo(report)


@main.command("list")
@plugin_option
def list_(plugins: tuple[str, ...]) -> None:
    """List the metrics, cards and plugins."""
    from metricforge.cli.catalogue import list_everything

    list_everything(plugins)


@main.command()
@click.argument("name", metavar="CARD|METRIC")
@click.option("--mermaid", is_flag=True, help="Print the graph as a Mermaid flowchart.")
@plugin_option
def explain(name: str, mermaid: bool, plugins: tuple[str, ...]) -> None:
    """Show a metric's definition, or a card's graph."""
    from metricforge.cli.catalogue import explain_name

    explain_name(name, mermaid, plugins)


@main.command()
@click.argument("cards", nargs=-1, required=True, metavar="CARD...")
@plugin_option
def check(cards: tuple[str, ...], plugins: tuple[str, ...]) -> None:
    """Report all of a card's faults, without reading any data."""
    from metricforge.cli.catalogue import check_cards

    check_cards(cards, plugins)


@main.command()
@plugin_option
def schema(plugins: tuple[str, ...]) -> None:
    """Print the JSON Schema of a card, for an editor."""
    from metricforge.cli.catalogue import print_schema

    print_schema(plugins)


@main.command("new-plugin")
@click.argument("name")
def new_plugin(name: str) -> None:
    """Write a plugin package, with a card and tests, into a new folder."""
    from metricforge.plugin.scaffold import write_plugin

    folder = write_plugin(name)
    click.echo(f"Wrote {folder}. Next:\n  pip install -e './{folder}[test]'\n  pytest {folder}")
