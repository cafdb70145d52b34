"""The kinds of node. Each is one computation, and knows what follows from its args."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal, get_args

from metricforge.data.readings import Stored
from metricforge.plugin.definitions import Interval, Outcomes

Reducer = Literal["sums", "moments", "extremes", "tally"]


class Level(Enum):
    """What a node has one value for."""

    CONSTANT = "run"
    ROW = "row"
    DAILY = "date"
    GROUP = "group"


@dataclass(frozen=True)
class Declared:
    """What a node's author says of it. Its users inherit all but `undefined` and `interval`."""

    undefined: str | None = None
    no_interval: str | None = None
    outcomes: Outcomes | None = None  # what they must be; by default, what the args need
    waives: Mapping[str, str] = field(default_factory=dict)  # laws that do not apply, and why
    interval: Interval | None = None


@dataclass(frozen=True, eq=False)
class Node:
    """Nodes are compared by identity, which `Graph` makes meaningful."""

    level: Level
    label: str
    args: tuple["Node", ...] = ()
    live: bool = field(default=False, kw_only=True)  # computed on live rows, not only scored ones
    any_shape: bool = field(default=False, kw_only=True)  # its value need not be an array
    declared: Declared = field(default_factory=Declared, kw_only=True)
    number: int = field(default=0, kw_only=True)  # names the node across processes

    @property
    def details(self) -> tuple[Any, ...]:
        """What tells it from other nodes of its kind with the same args."""
        return ()

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset().union(*(arg.inputs for arg in self.args))

    @cached_property
    def depth(self) -> int:
        return max((arg.depth + 1 for arg in self.args), default=0)

    @cached_property
    def look_backs(self) -> int:
        """How many look-backs lie in a chain below, this one included."""
        return max((arg.look_backs for arg in self.args), default=0) + isinstance(self, LookBack)

    @cached_property
    def cross_sectional(self) -> bool:
        return isinstance(self, CrossSection) or any(arg.cross_sectional for arg in self.args)

    @cached_property
    def sees_exits(self) -> bool:
        """Whether it has a value where a symbol has left and has no row."""
        return (isinstance(self, Earlier) and self.live) or any(a.sees_exits for a in self.args)

    @cached_property
    def outcomes(self) -> Outcomes | None:
        needed = [arg.outcomes for arg in self.args if arg.outcomes]
        return self.declared.outcomes or max(needed, key=get_args(Outcomes).index, default=None)

    @cached_property
    def no_interval(self) -> str | None:
        reasons = (self.declared.no_interval, *(arg.no_interval for arg in self.args))
        return next(filter(None, reasons), None)

    @cached_property
    def waives(self) -> dict[str, str]:
        inherited = {law: why for arg in self.args for law, why in arg.waives.items()}
        return inherited | dict(self.declared.waives)


@dataclass(frozen=True, eq=False, kw_only=True)
class Constant(Node):
    value: Any

    @property
    def details(self) -> tuple[Any, ...]:
        return (repr(self.value),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Supplied(Node):
    """A value that differs from one track to the next."""

    role: str

    @property
    def details(self) -> tuple[Any, ...]:
        return (self.role,)

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset([self.role])


class Input(Supplied):
    """A column, by its role."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DataColumn(Input):
    """A column that a formula names."""

    stored: Stored


class Setting(Supplied):
    """A fact of the data's meaning, named by its label, such as the horizon."""

    @property
    def details(self) -> tuple[Any, ...]:
        return (self.label,)


@dataclass(frozen=True, eq=False, kw_only=True)
class Call(Node):
    """A function of its args."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()  # options that name columns; their values are the last args
    plugin: str | None = None  # whose function it is; None for the formula language
    compares_symbols: bool = False  # a daily series that is undefined for a lone symbol

    @property
    def details(self) -> tuple[Any, ...]:
        return self.function, repr(sorted(self.options.items()))

    @property
    def skips_lone_symbols(self) -> bool:
        """A look-back is never skipped, since later dates depend on it."""
        return self.compares_symbols and not self.look_backs


class CrossSection(Node):
    """The rows that share each date, as a `Section`."""


class LookBack(Node):
    """It reads the history that earlier dates left, and moves it on."""


class DateNumber(LookBack):
    """How many dates came before."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Previous(LookBack):
    """The same symbol's value some of its rows before."""

    steps: int

    @property
    def details(self) -> tuple[Any, ...]:
        return (self.steps,)


class Earlier(LookBack):
    """The same symbol's value one horizon of dates before. A second arg numbers the dates."""

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset(["horizon"]).union(*(arg.inputs for arg in self.args))


@dataclass(frozen=True, eq=False, kw_only=True)
class Trailing(LookBack):
    """The sum of the same symbol's values on the last `dates` dates. A second arg numbers them."""

    dates: int

    @property
    def details(self) -> tuple[Any, ...]:
        return (self.dates,)


@dataclass(frozen=True, eq=False, kw_only=True)
class PeriodStart(LookBack):
    """Whether the row's date is the first of its period on which the arg has any value."""

    period: int | str

    @property
    def details(self) -> tuple[Any, ...]:
        return (self.period,)


class KeptSince(LookBack):
    """The same symbol's value on the latest date on which the second arg held; else 0."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Gathering(Node):
    """It takes in many rows or dates. The args are its operands, and then its `where`."""

    operands: int
    over: Level
    weighted: bool = True

    @property
    def details(self) -> tuple[Any, ...]:
        return self.operands, self.over, self.weighted


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduction(Gathering):
    """Its value is a mergeable state."""

    reducer: Reducer
    bins: int = 0

    @property
    def details(self) -> tuple[Any, ...]:
        return *super().details, self.reducer, self.bins


class Sorted(Gathering):
    """Whole rows, in the order of the first operand."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Finish(Node):
    """A value from a reduction's state, such as its mean."""

    what: str
    ddof: int = 0

    @property
    def details(self) -> tuple[Any, ...]:
        return self.what, self.ddof

    @property
    def reduction(self) -> Reduction:
        (reduction,) = self.args
        assert isinstance(reduction, Reduction)
        return reduction


class PathsOf(Node):
    """Rows that are sorted by symbol, as `Paths`."""


class Series(Node):
    """A daily node's values in order."""


class RunsOf(Series):
    """The same, as `Runs`."""


def number_of(node: Node) -> Any:
    """Its value if it is a constant, and otherwise None."""
    return node.value if isinstance(node, Constant) else None


def plugin_options(nodes: Iterable[Node]) -> dict[str, Any]:
    """The options that plugins' functions among these nodes take."""
    calls = [node for node in nodes if isinstance(node, Call) and node.plugin]
    return {name: value for call in calls for name, value in call.options.items()}
