"""The functions that formulas and plugins' requests call, as nodes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metricforge.errors import MetricForgeError, suggest
from metricforge.plan import operators
from metricforge.plan.graph import Graph
from metricforge.plan.nodes import (
    Call,
    Constant,
    CrossSection,
    DateNumber,
    Declared,
    Earlier,
    Finish,
    Level,
    Node,
    Previous,
    Reducer,
    Reduction,
    Sorted,
    number_of,
)

MAX_STEPS = 1_000
MAX_BINS = 10_000
PAST_EXTREME = "a resample can never go past the extreme that was seen"

# Each reduction's state, how many operands it takes, and the keywords of its finish.
REDUCTIONS: dict[str, tuple[Reducer, int, dict[str, Any]]] = {
    "sum": ("sums", 1, {}),
    "mean": ("sums", 1, {}),
    "count": ("sums", 1, {}),
    "variance": ("moments", 1, {"ddof": 1}),
    "std": ("moments", 1, {"ddof": 1}),
    "covariance": ("moments", 2, {"ddof": 1}),
    "correlation": ("moments", 2, {}),
    "min": ("extremes", 1, {}),
    "max": ("extremes", 1, {}),
    "tally": ("tally", 2, {}),
}
WHOLE_ROWS = ("median", "quantile", "sorted_rows")
SHORT_NAMES = {"var": "variance", "cov": "covariance", "corr": "correlation"}
NAMES = (
    *operators.FUNCTIONS,
    *operators.CROSS_SECTIONAL,
    *REDUCTIONS,
    *SHORT_NAMES,
    *("median", "quantile", "previous", "earlier", "daily", "column"),
)


def reduces(name: str) -> bool:
    return name in REDUCTIONS or name in WHOLE_ROWS


def operation(
    graph: Graph, label: str, function: Callable[..., Any], args: Sequence[Node], **options: Any
) -> Node:
    """An element-wise step. Its operands must have values for the same things."""
    level, live = common_level(args, function in (operators.median, operators.quantile))
    if all(isinstance(arg, Constant) for arg in args):
        with np.errstate(all="ignore"):
            return graph.constant(float(function(*map(number_of, args), **options)))
    return graph.add(Call(level, label, tuple(args), function=function, options=options, live=live))


def common_level(args: Sequence[Node], any_shape: bool = False) -> tuple[Level, bool]:
    """What these operands have values for, and whether that is every live row."""
    varying = [arg for arg in args if arg.level is not Level.CONSTANT]
    for arg in varying:
        if arg.level is not varying[0].level:
            raise MetricForgeError(
                f"{varying[0].label!r} has a value for each {varying[0].level.value} and "
                f"{arg.label!r} one for each {arg.level.value}, so they cannot be combined. "
                "Reduce rows with mean(...) or sum(...), or centre them with demean(...)."
            )
    for arg in args:
        if arg.any_shape and not any_shape:
            raise MetricForgeError(f"{arg.label!r} is not a number; only plugins can use it.")
    if not varying:
        return Level.CONSTANT, False
    return varying[0].level, all(arg.live for arg in varying)


def elementwise(graph: Graph, name: str, args: list[Node], label: str) -> Node:
    if name in operators.CROSS_SECTIONAL:
        expect(name, args, 1)
        expect_rows(name, args[0])
        function = operators.CROSS_SECTIONAL[name]
        return graph.add(Call(Level.ROW, label, (section(graph), args[0]), function=function))
    function, options, count = operators.FUNCTIONS[name]
    expect(name, args, count)
    return operation(graph, label, function, args, **options)


def section(graph: Graph) -> Node:
    return graph.add(CrossSection(Level.ROW, "section", any_shape=True))


def previous(graph: Graph, of: Node, steps: Any, live: bool, label: str) -> Node:
    expect_rows("previous", of)
    steps = whole_number("the steps of previous", steps, 1, MAX_STEPS)
    return graph.add(Previous(Level.ROW, label, (of,), steps=steps, live=live or of.live))


def earlier(graph: Graph, of: Node, live: bool, label: str) -> Node:
    """Exits fill the gaps among live rows, so there it need not look at the dates."""
    expect_rows("earlier", of)
    live = live or of.live
    args = (of,) if live else (of, date_number(graph, live))
    return graph.add(Earlier(Level.ROW, label, args, live=live))


def date_number(graph: Graph, live: bool) -> Node:
    return graph.add(DateNumber(Level.ROW, "date_number", live=live))


def reduction(
    graph: Graph,
    name: str,
    operands: list[Node],
    where: Node | None,
    keywords: dict[str, Any],
    level: Level,
    live: bool,
    label: str,
) -> Node:
    """A reduction whose result has one value for each `level`."""
    bins = 0
    if name in ("tally", "quantile"):
        expect(name, operands, 3 if name == "tally" and operands[2:] else 2)
        last = number_of(operands.pop())
        if name == "tally":
            bins = whole_number("the number of bins", last, 1, MAX_BINS)
        elif not isinstance(last, float) or not 0 <= last <= 1:
            raise MetricForgeError("the second operand of quantile is a number from 0 to 1.")
    elif not (operands if name == "sorted_rows" else name == "count" and not operands):
        expect(name, operands, REDUCTIONS[name][1] if name in REDUCTIONS else 1)
    described = [o.label for o in operands] + ([] if where is None else [f"where={where.label}"])
    if name in ("sum", "mean", "count") and operands:
        operands = _factors(operands[0])
    args = (*operands, *([] if where is None else [where]))
    over = _reduced_level(name, args, level)
    if name in WHOLE_ROWS:
        _expect_keywords(name, keywords, ["weighted"])
        if level is not Level.GROUP:
            raise MetricForgeError(f"{name} cannot be taken for each date; use section.rank.")
        if operands[0].level is Level.CONSTANT:
            raise MetricForgeError(f"{name} sorts rows, and {operands[0].label} is a constant.")
        sorted_label = f"sorted({', '.join(operand.label for operand in operands)})"
        rows = graph.add(
            Sorted(
                level,
                sorted_label,
                args,
                operands=len(operands),
                over=over,
                weighted=bool(keywords.get("weighted", True)),
                any_shape=True,
            )
        )
        if name == "quantile":
            return operation(graph, label, operators.quantile, [rows], q=last)
        return operation(graph, label, operators.median, [rows]) if name == "median" else rows
    reducer, _, defaults = REDUCTIONS[name]
    _expect_keywords(name, keywords, [*defaults, "rows", "weighted"])
    state = Reduction(
        Level.GROUP,
        f"{reducer}({', '.join(described)})",
        args,
        operands=len(operands),
        over=over,
        weighted=bool(keywords.get("weighted", True)),
        reducer=reducer,
        bins=bins,
        live=live and over is Level.ROW,
        declared=Declared(no_interval=PAST_EXTREME if reducer == "extremes" else None),
    )
    ddof = whole_number("ddof", (defaults | keywords).get("ddof", 0), 0, 10)
    finish = Finish(level, label, (graph.add(state),), what=name, ddof=ddof, any_shape=bool(bins))
    return graph.add(finish)


def total(graph: Graph, of: Node | None, live: bool) -> Reduction:
    """An unweighted count of the rows, with the sum of `of` if there is one."""
    args = () if of is None else (of,)
    label = f"sums({', '.join(arg.label for arg in args)})"
    return graph.add(
        Reduction(
            Level.GROUP,
            label,
            args,
            operands=len(args),
            over=Level.ROW,
            weighted=False,
            reducer="sums",
            live=live,
        )
    )


def _factors(term: Node) -> list[Node]:
    """A product's two factors, since summing them as it multiplies saves the engine an array."""
    by_row = all(arg.level is Level.ROW for arg in term.args)
    if isinstance(term, Call) and term.function is operators.arithmetic and by_row:
        return list(term.args) * {"multiply": 1, "square": 2}.get(term.options["name"], 0) or [term]
    return [term]


def _reduced_level(name: str, args: Sequence[Node], level: Level) -> Level:
    levels = {arg.level for arg in args} - {Level.CONSTANT}
    for arg in args:
        if arg.level is Level.GROUP or arg.level is level or arg.any_shape:
            raise MetricForgeError(
                f"{name} reduces rows, and {arg.label!r} is not one number for each row."
            )
    if len(levels) > 1:
        raise MetricForgeError(f"{name} cannot reduce rows and a daily series together.")
    return levels.pop() if levels else Level.ROW


def expect(name: str, args: Sequence[object], count: int) -> None:
    if len(args) != count:
        raise MetricForgeError(f"{name} takes {count} operand{'s' * (count > 1)}, not {len(args)}.")


def expect_rows(name: str, arg: Node) -> None:
    if arg.level is not Level.ROW or arg.any_shape:
        raise MetricForgeError(f"{name} needs a number for each row, and {arg.label!r} is not one.")


def whole_number(what: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, int | float) or not low <= value <= high or value != int(value):
        raise MetricForgeError(f"{what} must be a whole number from {low} to {high:,}.")
    return int(value)


def _expect_keywords(name: str, keywords: dict[str, Any], known: list[str]) -> None:
    for key in keywords.keys() - set(known):
        raise MetricForgeError(f"{name} has no {key}=.{suggest(key, [*known, 'where'])}")
    if keywords.get("rows", "live") not in ("live", "scored"):
        raise MetricForgeError('rows= is "scored" or "live".')
