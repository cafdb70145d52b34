"""`metricforge score`."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from metricforge.api import evaluate
from metricforge.cli import output as out
from metricforge.cli.targets import check_targets, code_files, data_files
from metricforge.data.labels import as_number
from metricforge.errors import MetricForgeError
from metricforge.result import Result
from metricforge.results import tables, terminal
from metricforge.study.setup import resolve_card

FORMS_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".xml": "junit"}
FORMS_BY_SUFFIX |= {".markdown": "markdown", ".txt": "table", "": "table"}
BY_CLASS = ("proba", "classes", "threshold")
HUGE_INTEGER = re.compile(r"[-+]?[1-9]\d{19,}")


def score_files(form: str | None, output: str | None, report: str | None, **options: Any) -> bool:
    """Whether the gates passed."""
    with evaluated(
        form=form, output=output, report=report, forms_with_findings=("table", "json"), **options
    ) as (result, form):
        _deliver(result, form, output)
        out.show_notes(result)
        if result.record.comparison and form == "csv":  # its columns have no room for them
            out.say(terminal.render([tables.comparison_table(result.record)]), error=True)
        if report is not None:
            result.to_html(report)
            out.say(f"Wrote the report to {report}.", error=True)
        out.show_gates(result, error=bool(output) or form != "table")
    return result.passed


@contextmanager
def evaluated(
    files: tuple[str, ...],
    card: tuple[str, ...],
    option: tuple[str, ...],
    form: str | None,
    output: str | None,
    report: str | None,
    scheduler: str | None,
    forms_with_findings: tuple[str, ...] = (),
    **options: Any,
) -> Iterator[tuple[Result, str]]:
    """The result and the form to give it in, while its cluster is still connected."""
    chosen = _card(card)
    # The card is read once, here, since it may come from a pipe.
    registry, loaded = resolve_card(chosen, options["plugins"])
    data = data_files([*files, options["outcomes"], options["prices"]])
    cards = chain(loaded.files, *registry.cards.values())
    check_targets(output, report, chain(data, cards, code_files()))
    options = {name: value for name, value in options.items() if value not in (None, ())}
    options = {name: list(v) if isinstance(v, tuple) else v for name, v in options.items()}
    options |= {name: _pairs(name, options[name]) for name in BY_CLASS if name in options}
    if len(options.get("date", ())) == 1:
        options["date"] = options["date"][0]
    for name in {"band", "neutralize", "features"} & options.keys():
        options[name] = [item.strip() for item in ",".join(options[name]).split(",")]
    if (cost := as_number(options.get("cost"))) is not None:
        options["cost"] = cost
    card_options = _pairs("option", list(option)) if option else {}
    for name, value in card_options.items():
        is_argument = name in ("data", "card", *(evaluate.__kwdefaults__ or {}))
        if is_argument and name != "threshold":  # which a plugin may have as an option
            raise MetricForgeError(f"{name} is not a metric's option. Use its own flag.")
        options[name] = value
    for name in ("seed", *card_options):  # the other integers have limits of their own
        if HUGE_INTEGER.fullmatch(str(options.get(name))):
            raise MetricForgeError(f"{name} is too large: it may have at most 19 digits.")
    form = form or _form_of(output)
    options["findings"] = form in forms_with_findings
    if form == "junit" and not loaded.card.gates:
        raise MetricForgeError("JUnit has a test for each gate, and the card has no gates.")
    with ExitStack() as stack:
        if scheduler is not None:
            from metricforge.backends.dask.cluster import connect

            options["client"] = stack.enter_context(connect(scheduler))
        yield evaluate(_by_model(files), None if chosen is None else loaded, **options), form


def _card(given: tuple[str, ...]) -> str | list[str] | None:
    """One card, or else the metrics that commas and repeats list."""
    if len(given) == 1 and ("," not in given[0] or os.path.exists(given[0])):
        return given[0]
    return [name.strip() for text in given for name in text.split(",") if name] or None


def _form_of(output: str | None) -> str:
    suffix = Path(output or "").suffix.lower()
    if suffix not in FORMS_BY_SUFFIX:
        raise MetricForgeError(
            f"--output writes .json, .csv, .md, .xml (JUnit) or .txt, not {suffix}. Choose one of "
            "those, or say which with --format. For HTML use --report."
        )
    return FORMS_BY_SUFFIX[suffix]


def _deliver(result: Result, form: str, output: str | None) -> None:
    if form == "table" and output is None:
        out.show_result(result)
        return
    if form == "table":
        text = terminal.opening(result.findings) + terminal.render(
            tables.gates_first(result.record)
        )
    else:
        text = getattr(result, f"to_{form}")()
    out.write(text, output)


def _by_model(files: tuple[str, ...]) -> Any:
    if len(files) == 1:
        return files[0]
    if len(set(files)) < len(files):
        raise MetricForgeError("A file is named twice. Each file is one model.")
    names = [Path(file.removesuffix(".gz")).stem for file in files]
    return dict(zip(names if len(set(names)) == len(names) else files, files, strict=True))


def _pairs(option: str, given: list[str]) -> Any:
    """`buy=p_buy,sell=p_sell`, or the option repeated, as a dict."""
    items = [item.strip() for text in given for item in text.split(",")]
    bare = option == "classes" or (option in BY_CLASS and len(items) == 1)
    if bare and not any("=" in item for item in items):
        return items if option == "classes" else items[0]
    pairs = {key.strip(): value.strip() for key, _, value in (i.partition("=") for i in items)}
    if len(pairs) < len(items) or not all(pairs) or not all(pairs.values()):
        raise MetricForgeError(f"--{option} takes NAME=VALUE, once for each name; got {items}.")
    return pairs
