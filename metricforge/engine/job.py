"""What the engine is asked to do. A job holds no data, so it can be sent to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from metricforge.data.readings import Number, Stored
from metricforge.engine.bindings import Binding, Cast, Computed, within
from metricforge.io.table import Kind
from metricforge.plan.nodes import Node
from metricforge.plan.plan import Plan
from metricforge.plugin.definitions import Outcomes

# Smaller blocks lose to threads handing over the interpreter's lock, larger ones to the cache.
BLOCK_ROWS = 334_000

# The columns whose values split a date's rows into groups. The overall view has none.
RowKey: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Track(Cast):
    """One model against one outcome. The rows that have all `required` are live."""

    name: str
    prediction: Binding  # a live row that has this too is scored
    periods_per_year: float = np.nan
    own_calendars: bool = True  # a group whose dates follow another calendar gets its own
    absent: dict[str, str] = field(default_factory=dict)  # inputs with no values, and why
    unfit: dict[Outcomes, str] = field(default_factory=dict)  # what the outcomes are not
    expected: tuple[Number, ...] = ()  # class scores, which no scored row may lack
    overall_only: bool = False
    later_dates: int = 0  # those that the data has after the last of the model's own rows
    universe: tuple[Binding, ...] = ()  # a row that lacks one of these is as good as absent
    given: tuple[Binding, ...] = ()  # the prediction before the stages, if they change it

    @property
    def bindings(self) -> list[Binding]:
        return [*self.required, self.prediction, *self.roles.values(), *self.universe]

    def why_undefined(self, node: Node) -> str | None:
        if node.outcomes in self.unfit:
            return self.unfit[node.outcomes]
        return next((why for role, why in self.absent.items() if role in node.inputs), None)


@dataclass(frozen=True)
class View:
    """One table of a result. Its `keys` are calendar units and columns, in the user's order."""

    name: str
    keys: tuple[str, ...] = ()
    columns: RowKey = ()
    window: int | None = None
    only: tuple[str, ...] | None = None  # its metrics, if not all; then it is never resampled

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(key for key in self.keys if key not in self.columns)


OVERALL = View("all")


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    tracks: tuple[Track, ...]
    date: str | None
    symbol: str | None
    weight: Number | None
    views: tuple[View, ...] = (OVERALL,)
    only: tuple[str, str] | None = None  # a long table's model column, and the model
    threads: int = 1
    block_rows: int = BLOCK_ROWS
    key_advice: str = ""  # what to do if keys repeat
    has_exits: bool = False
    # The `weekend_bits` of the days on which each symbol trades; None if weekends are as any date.
    weekends: Mapping[str, int] | None = None
    shut_until: str | None = None  # a column: the last date of a closure that follows the row

    @property
    def universe(self) -> tuple[Binding, ...]:
        """A job's tracks all have the same."""
        return self.tracks[0].universe

    @cached_property
    def spent_after(self) -> list[list[Binding]]:
        """For each track, the bindings that no later one needs."""
        last = {b: n for n, track in enumerate(self.tracks) for b in within(track.bindings)}
        spent: list[list[Binding]] = [[] for _ in self.tracks]
        for binding, number in last.items():
            spent[number].append(binding)
        return spent

    @cached_property
    def carried(self) -> list[list[Binding]]:
        """For each track, the computed bindings that look back."""
        computed = ([b for b in within(t.bindings) if isinstance(b, Computed)] for t in self.tracks)
        return [[binding for binding in own if binding.formula.look_backs] for own in computed]

    @property
    def columns_at_once(self) -> int:
        return max(1, len(self.plan.data_columns))

    @cached_property
    def grains(self) -> dict[RowKey, tuple[str, ...]]:
        """For each row key, the calendar units that its states must keep apart."""
        grains: dict[RowKey, tuple[str, ...]] = {(): ()}
        for view in self.views:
            by_date = view.window or (self.plan.resampled and view.only is None)
            units = ("date",) if by_date else view.units
            grains[view.columns] = tuple(dict.fromkeys(grains.get(view.columns, ()) + units))
        return grains

    @cached_property
    def plans(self) -> dict[RowKey, Plan]:
        """For each row key, the part of the plan that its views need."""
        some = {v.columns: self.plan.only(*v.only) for v in self.views if v.only is not None}
        return {key: some.get(key, self.plan) for key in self.grains}

    def keys_of(self, track: Track) -> list[RowKey]:
        return [()] if track.overall_only else list(self.grains)

    @cached_property
    def bindings(self) -> list[Binding]:
        """Every binding in use, with those that they are made from."""
        roots = [binding for track in self.tracks for binding in track.bindings]
        return within([*roots, *filter(None, [self.weight])])

    @cached_property
    def stored(self) -> list[Stored]:
        return [binding for binding in self.bindings if not isinstance(binding, Computed)]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The columns to read."""
        kinds: dict[str, Kind] = {name: "text" for key in self.grains for name in key}
        for stored in sorted(self.stored, key=lambda stored: stored.kind != "text"):
            kinds[stored.column] = stored.kind  # any other kind can be read as text too
        keys: list[tuple[str | None, Kind]] = [(self.date, "date"), (self.symbol, "text")]
        keys += [(self.only[0], "text")] if self.only else []
        keys += [(self.shut_until, "text")] if self.has_exits else []
        return kinds | {name: kind for name, kind in keys if name is not None}
