"""A resolved card: its metrics, and the nodes that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from metricforge.arrays import Array
from metricforge.errors import MetricForgeError, listing
from metricforge.plan.graph import below, of_kind
from metricforge.plan.inputs import DATE, POSITION, STALE, SYMBOL
from metricforge.plan.nodes import (
    Call,
    DataColumn,
    Finish,
    Gathering,
    Level,
    LookBack,
    Node,
    Reduction,
    Series,
    Sorted,
)

MOST_CONDITIONS = 4  # in one bundle of sums


@dataclass(frozen=True)
class MetricInfo:
    """What a reader needs to know about a metric on a card."""

    name: str
    description: str = ""
    unit: str = ""
    better: str | float | None = None
    bounds: tuple[float, float] | None = None
    format: str | None = None
    section: str = ""
    plugin: str = ""
    compares_symbols: bool = False  # so it is empty for a symbol alone
    keeps_rows: bool = False  # so many rows take their interval from folds
    chance: float | None = None  # what a worthless model scores
    shown_in: str = ""  # "bp", "%" or "% a year", for a return that is a fraction

    def loss(self, values: Array) -> Array:
        """Lower for better values, and highest where there is none."""
        target = self.better if isinstance(self.better, int | float) else None
        signed = values if self.better == "lower" else -values
        losses = signed if target is None else np.abs(values - target)
        return np.where(np.isnan(losses), np.inf, losses)

    @property
    def summary(self) -> str:
        return first_paragraph(self.description)


def first_paragraph(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split())


@dataclass(frozen=True)
class Stages:
    """A formula for each stage in use. In each, `y_pred` is the value of the stage before."""

    where: Node | None = None  # 1, or NaN outside the universe
    signal: Node | None = None
    neutral: Node | None = None
    rule: Node | None = None
    even_rule: Node | None = None  # for a baseline that only says which side to take
    book: Node | None = None  # from the rule's weights to what is held
    carries: bool = False  # a position may outlast its signal

    def formulas(self, with_book: bool = True) -> list[Node]:
        book = [self.rule, self.book] if with_book else []
        return [node for node in (self.where, self.signal, self.neutral, *book) if node]


@dataclass(frozen=True, eq=False)
class Plan:
    """`outputs` line up with `metrics`. Every plan also counts its scored and its live rows."""

    metrics: list[MetricInfo]
    outputs: list[Node]
    scored_rows: Reduction
    live_rows: Reduction
    gauge: Reduction | None = None  # how long it persists sets the length of resampled blocks
    # For an output, the counts of the rows that its own formula made NaN.
    skipped: Mapping[Node, Sequence[Reduction]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    stages: Stages = Stages()
    held_rows: Reduction | None = None  # a count of positions, where they may outlast signals
    forced: tuple[Node, ...] = ()  # look-backs that are computed only for the history they leave

    @property
    def resampled(self) -> bool:
        return self.gauge is not None

    def only(self, *wanted: str) -> "Plan":
        """The plan for some of its metrics."""
        names = [metric.name for metric in self.metrics]
        for name in wanted:
            if name not in names:
                raise MetricForgeError(f"{name!r} is a family. Choose one of {listing(names)}.")
        places = [names.index(name) for name in wanted]
        metrics, outputs = [self.metrics[i] for i in places], [self.outputs[i] for i in places]
        return replace(self, metrics=metrics, outputs=outputs)

    @cached_property
    def nodes(self) -> list[Node]:
        return below([*self.outputs, *self._always, *filter(None, [self.held_rows]), *self.forced])

    @property
    def _always(self) -> list[Reduction]:
        skipped = [count for output in self.outputs for count in self.skipped.get(output, ())]
        return [self.scored_rows, self.live_rows, *filter(None, [self.gauge]), *skipped]

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset().union(*(node.inputs for node in self.nodes))

    @cached_property
    def stage_nodes(self) -> list[Node]:
        return below(self.stages.formulas(with_book=POSITION in self.inputs))

    @cached_property
    def data_columns(self) -> list[DataColumn]:
        return of_kind(DataColumn, dict.fromkeys([*self.nodes, *below(self.stages.formulas())]))

    @property
    def columns(self) -> list[str]:
        """The extra columns of the data that it reads."""
        return sorted({n.stored.column for n in self.data_columns} - {DATE, SYMBOL})

    @cached_property
    def sees_exits(self) -> bool:
        return any(node.sees_exits for node in self.nodes)

    @property
    def keeps_dates(self) -> bool:
        """Whether each group's dates are needed: for a daily series, or to know its calendar."""
        return bool(self.daily_series) or bool(self.inputs & {"periods_per_year", STALE})

    @cached_property
    def reductions(self) -> list[Reduction]:
        """Every state that is gathered from rows."""
        return [n for n in of_kind(Reduction, self.nodes) if n.over is Level.ROW]

    @cached_property
    def date_reductions(self) -> list[Reduction]:
        """Every state that is gathered from a daily series."""
        return [n for n in of_kind(Reduction, self.nodes) if n.over is Level.DAILY]

    @cached_property
    def group_states(self) -> list[Reduction]:
        """The states of rows that metrics finish, rather than daily series alone."""
        finished = {n.reduction for n in of_kind(Finish, self.nodes) if n.level is Level.GROUP}
        finished |= set(self._always)
        return [state for state in self.reductions if state in finished]

    @cached_property
    def bundles(self) -> dict[Reduction, list[Reduction]]:
        """Sums among the `group_states` that differ only in their `where`, by the first of them."""
        alike: dict[object, list[Reduction]] = {}
        for state in self.group_states:
            if state.reducer == "sums" and state.operands:
                rows = state.live, state.sees_exits, state.weighted
                alike.setdefault((state.args[: state.operands], rows), []).append(state)
        found: dict[Reduction, list[Reduction]] = {}
        for states in alike.values():
            plain = [state for state in states if len(state.args) == state.operands]
            masked = [state for state in states if state not in plain]
            for at in range(0, len(masked), MOST_CONDITIONS):
                bundle = masked[at : at + MOST_CONDITIONS] + plain * (at == 0)
                found |= {min(bundle, key=states.index): bundle} if bundle[1:] else {}
        return found

    @cached_property
    def daily_states(self) -> dict[Node, bool]:
        """The states that daily series finish, and whether a lone symbol needs each too."""
        found: dict[Node, bool] = {}

        @cache
        def visit(node: Node, alone: bool) -> None:
            alone = alone and not (isinstance(node, Call) and node.skips_lone_symbols)
            if isinstance(node, Reduction):
                found[node] = found.get(node, False) or alone
            for arg in node.args if node.level is Level.DAILY else ():
                visit(arg, alone)

        for series in self.daily_series:
            visit(series, True)
        return found

    @cached_property
    def spent_after(self) -> dict[Reduction, list[Node]]:
        """For each reduction in turn, the primitives that nothing after it needs."""
        states, end = self.reductions, len(self.reductions)
        computed: dict[Node, int] = {}  # the turn in which each node is first needed
        for turn, state in enumerate(states):
            computed |= {node: turn for node in below([state]) if node not in computed}
        last_use: dict[Node, int] = {}
        for node in self.nodes:
            for arg in node.args:
                last_use[arg] = max(last_use.get(arg, 0), computed.get(node, end))
        spent: dict[Reduction, list[Node]] = {state: [] for state in states}
        for node, turn in last_use.items():
            # A look-back moves the history on, so it must never be computed twice.
            if node.level is Level.ROW and turn < end and not isinstance(node, LookBack):
                spent[states[turn]].append(node)
        return spent

    @cached_property
    def daily_series(self) -> list[Node]:
        """The daily nodes whose values are kept for each date."""
        asked = [node for node in self.outputs if node.level is Level.DAILY]
        return list(dict.fromkeys(self._kept(Level.DAILY, (Gathering, Series)) + asked))

    @cached_property
    def whole_rows(self) -> list[Node]:
        """The primitives whose values are kept for each row."""
        return self._kept(Level.ROW, (Sorted,))

    def _kept(self, level: Level, by: tuple[type[Node], ...]) -> list[Node]:
        users = [n for n in self.nodes if isinstance(n, by)]
        return list({arg: None for n in users for arg in n.args if arg.level is level})
