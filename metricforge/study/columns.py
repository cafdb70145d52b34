"""Which column of a source plays each part."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from metricforge.cards.settings import Settings
from metricforge.data.classes import Classes
from metricforge.data.periods import UNITS
from metricforge.data.readings import ClassNumber, Identity, Number, Stored
from metricforge.data.roles import UNNAMED, Finder, matching
from metricforge.engine.job import View
from metricforge.errors import MetricForgeError, column_list
from metricforge.io.aliases import plain
from metricforge.io.table import Kind, Source
from metricforge.plan.inputs import DATE, SYMBOL

SCORES = "proba_"  # columns named so are class scores without being declared
MARGINS = "margin_"  # and so are these, though they are no probabilities


@dataclass(frozen=True)
class Reading:
    """How a study reads the data: as classes or as numbers, and with which further columns."""

    labelled: bool = False
    needs_labels: bool = False
    extra: tuple[Stored, ...] = ()
    by: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Roles:
    """Column names as the source spells them."""

    date: str | None
    symbol: str | None
    weight: str | None
    model: str | None
    returns: str | None
    y_pred: list[str]
    y_true: list[str]
    proba: dict[str, dict[str, str]]  # by prediction column ("" for none), then by class
    extra: dict[str, str]  # by the name that formulas use
    views: tuple[View, ...]
    labelled: bool  # y_pred and y_true hold classes
    probabilities: bool = True  # a lone score is one
    extra_kinds: dict[str, Kind] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # any of which may be a key that was overlooked

    @property
    def key_advice(self) -> str:
        """What to do about repeated keys."""
        others = [name for name in self.others if name != self.symbol]
        advice = "Name the symbol column with symbol=, or keep one row for each date."
        if self.symbol:
            advice = "Keep one row for each date and symbol, or name the model column with model=."
        if any(plain(name) == "time" for name in others):
            advice += " For a time of day in its own column, give both: date=[day, time]."
        return advice + f" The other columns are {column_list(others)}." * bool(others)

    def prediction(self, name: str) -> str:
        """A column that is filled where a model predicts; "" is the model whose scores decide."""
        return name or next(iter(self.proba[name].values()))

    def values(self, name: str, classes: Classes | None) -> Number | ClassNumber:
        """How to read a column of predictions or outcomes."""
        if classes is not None and self.kinds[name] == "label":
            return ClassNumber(name, classes.keys)
        return Number(name)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        values: Kind = "label" if self.labelled else "number"
        scores = [name for by_class in self.proba.values() for name in by_class.values()]
        groups: list[tuple[Iterable[str | None], Kind]] = [
            ([name for view in self.views for name in view.columns], "text"),
            *(([name], kind) for name, kind in self.extra_kinds.items()),
            ([*self.y_pred, *self.y_true], values),
            ([self.weight, self.returns, *scores], "number"),
            ([self.symbol, self.model], "text"),
            ([self.date], "date"),
        ]
        return {name: kind for names, kind in groups for name in names if name is not None}


def find_columns(
    source: Source, settings: Settings, reading: Reading, keys: tuple[str | None, str | None] | None
) -> Roles:
    """`keys` are the date and the symbol, if a join has settled them."""
    s, labelled = settings, reading.labelled
    proba = {"": s.proba} if isinstance(s.proba, str) else s.proba or {}
    if labelled and not proba:
        proba = {n.removeprefix(SCORES): n for n in source.names if n.startswith(SCORES)}
    are_margins = labelled and not proba and sum(n.startswith(MARGINS) for n in source.names) > 1
    if are_margins:
        proba = {n.removeprefix(MARGINS): n for n in source.names if n.startswith(MARGINS)}
    named = [s.symbol, s.weight, s.model, s.returns, *(s.y_pred or []), *(s.y_true or [])]
    find = Finder(source, [name for name in (*named, *proba.values()) if name])

    def several(role: str, names: list[str] | None, required: bool) -> list[str]:
        wanted: list[str | None] = [*names] if names else [None]
        return [found for name in wanted if (found := find.role(role, name, required))]

    def optional(name: str | None, purpose: str) -> str | None:
        return None if name is None else find.named(name, purpose)

    date, symbol = keys or find.keys(s.date, s.symbol, s.model)
    y_pred = [] if "*" in "".join(s.y_pred or []) else several("y_pred", s.y_pred, not proba)
    needs_outcomes = s.returns is None or (reading.needs_labels and s.band is None)
    y_true = several("y_true", s.y_true, required=needs_outcomes)
    if s.y_pred and not y_pred:
        taken = {
            date,
            symbol,
            *y_true,
            *(find.named(n, "a role") for n in (s.weight, s.model, s.returns) if n),
        }
        free = [
            name for name in source.names if name not in taken and not name.startswith(UNNAMED[0])
        ]
        found = (matching(name, free) or [find.named(name, "y_pred")] for name in s.y_pred)
        y_pred = list(dict.fromkeys(name for names in found for name in names))
    scores = {
        model: {c: find.named(n.replace("{model}", model), "proba") for c, n in proba.items()}
        for model in y_pred or [""]
    }
    views = tuple(_view(keys, find, date, symbol) for keys in reading.by)
    extra = _extra(reading.extra, find, date, symbol)
    by_kind = sorted(reading.extra, key=lambda stored: stored.kind != "text")
    notes = [f"Took the column {', '.join(find.guesses)}."] if find.guesses else []
    if s.weight is None and find.has("weight") and "weight" not in extra:
        notes.append("The column 'weight' is not used. Name it with weight= or --weight to use it.")
    if proba and len(y_pred) > 1 and scores[y_pred[0]] == scores[y_pred[1]]:
        notes.append(
            "The models share their scores. Put {model} in proba's names to give each its own."
        )
    in_roles = {date, *y_pred, *y_true}
    return Roles(
        date,
        symbol,
        optional(s.weight, "weight"),
        optional(s.model, "model"),
        optional(s.returns, "returns"),
        y_pred,
        y_true,
        scores,
        extra,
        views,
        labelled,
        probabilities=not are_margins,
        extra_kinds={extra[s.column]: s.kind for s in by_kind if s.column in extra},
        notes=notes,
        others=[n for n in source.names if n not in in_roles and not n.startswith(UNNAMED[0])],
    )


def _extra(
    wanted: Iterable[Stored], find: Finder, date: str | None, symbol: str | None
) -> dict[str, str]:
    """In a formula, `date` and `symbol` are those keys, whatever the data calls them."""
    found = {}
    for stored in wanted:
        key = {DATE: date, SYMBOL: symbol}.get(stored.column)
        if key or stored != Identity(SYMBOL):
            found[stored.column] = key or find.named(stored.column, "a formula or option")
    return found


def _view(keys: tuple[str, ...], find: Finder, date: str | None, symbol: str | None) -> View:
    """A column wins over the calendar unit of its name: a `year` column may be a fiscal year."""
    name = ",".join(keys)
    if name in ("all", "rolling", "decay"):
        raise MetricForgeError(f"A view cannot be named {name!r}. Rename that column.")
    resolved, columns = [], []
    for key in keys:
        if key == "date" or (key in UNITS and not find.has(key)):
            resolved.append(key)
            continue
        column = symbol if key == "symbol" and symbol else find.named(key, "by", UNITS)
        resolved.append(column if column != date else key if key in UNITS else "date")
        columns += [column] if column != date else []
    if len(set(resolved)) < len(resolved):
        raise MetricForgeError(f"The view {name!r} names a key twice.")
    return View(name, tuple(resolved), tuple(columns))
