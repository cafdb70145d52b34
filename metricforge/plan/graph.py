"""Nodes, and the graph in which equal requests become one node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

from metricforge.errors import MetricForgeError

MAX_DEPTH = 100

# input: a column, by role.      setting: horizon, periods_per_year.   call: a function of its args.
# section: the rows' dates.      date_number: dates so far.            previous: a symbol's history.
# state: mergeable sums.         finish: a value from a state.
# series: a daily node's values in order.       sorted: whole rows in order.
NodeKind = Literal[
    "constant",
    "input",
    "setting",
    "call",
    "section",
    "date_number",
    "previous",
    "state",
    "finish",
    "series",
    "sorted",
]


class Level(Enum):
    """What a node has one value for."""

    CONSTANT = "run"
    ROW = "row"
    DAILY = "date"
    GROUP = "group"


@dataclass(eq=False)
class Node:
    """One computation. Nodes are compared by identity, which `Graph` makes meaningful."""

    kind: NodeKind
    level: Level
    label: str
    args: tuple["Node", ...] = ()
    function: Callable[..., Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    live: bool = False  # computed on live rows, not only on scored ones
    plugin: str | None = None  # whose function it is; None for the formula language
    any_shape: bool = False  # a statistic, whose value need not be an array
    compares_symbols: bool = False  # a daily series that is undefined for a lone symbol
    undefined: str | None = None
    no_interval: str | None = None
    number: int = 0  # names the node across processes
    # The rest follows from the args.
    inputs: frozenset[str] = frozenset()
    depth: int = 0
    look_backs: int = 0  # how many `previous` nodes lie in a chain below, this one included
    cross_sectional: bool = False

    @property
    def skips_lone_symbols(self) -> bool:
        """A look-back is never skipped, since later dates depend on it."""
        return self.compares_symbols and not self.look_backs


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def add(self, node: Node) -> Node:
        """The graph's node for this computation: an earlier equal one, or else this one."""
        options = tuple((name, repr(value)) for name, value in sorted(node.options.items()))
        key = (node.kind, node.level, node.function, node.args, options, node.live)
        if key in self._nodes:
            return self._nodes[key]
        node.number = len(self._nodes)
        if node.kind in ("input", "setting"):
            node.inputs = frozenset([node.options["role"]])
        node.cross_sectional = node.kind == "section"
        for arg in node.args:
            node.inputs |= arg.inputs
            node.depth = max(node.depth, arg.depth + 1)
            node.look_backs = max(node.look_backs, arg.look_backs)
            node.cross_sectional |= arg.cross_sectional
            node.no_interval = node.no_interval or arg.no_interval
        node.look_backs += node.kind in ("previous", "date_number")
        if node.depth > MAX_DEPTH:
            raise too_deep()
        self._nodes[key] = node
        return node

    def constant(self, value: Any) -> Node:
        label = f"{value:g}" if isinstance(value, float) else str(value)
        return self.add(Node("constant", Level.CONSTANT, label, options={"value": value}))


def too_deep() -> MetricForgeError:
    return MetricForgeError(f"it nests deeper than the limit, {MAX_DEPTH} steps.")


def below(roots: list[Node]) -> list[Node]:
    """These nodes and all that they depend on, each after its args."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for arg in node.args:
                visit(arg)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)
