"""What a name means: one of the card's own, an input, or a plugin's definition."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from metricforge.cards.format import Entry
from metricforge.cards.loading import LoadedCard
from metricforge.cards.settings import UNIT_RULE
from metricforge.data.labels import as_number, label_key
from metricforge.data.readings import DATE_PARTS, Number
from metricforge.errors import MetricForgeError, MissingOption, listing, suggest
from metricforge.plan import functions, inputs, operators
from metricforge.plan.formula import Compiler, parse
from metricforge.plan.graph import MAX_DEPTH, Graph, too_deep
from metricforge.plan.nodes import Call, Declared, Level, Node, PathsOf, RunsOf, Series
from metricforge.plan.options import option_value, plugin_call
from metricforge.plan.scope import Scope
from metricforge.plugin.definitions import Definition
from metricforge.plugin.discovery import Plugin
from metricforge.plugin.registry import Registry, chosen
from metricforge.plugin.requests import Request

LEVELS = {
    "primitive": Level.ROW,
    "daily": Level.DAILY,
    "statistic": Level.GROUP,
    "metric": Level.GROUP,
    "baseline": Level.ROW,
    "position": Level.ROW,
}
IN_ORDER = "it depends on the order of the dates, which resampling breaks"


class Resolver:
    """`classes` is None until the data has been seen; then any class name is taken on trust."""

    def __init__(
        self,
        registry: Registry,
        loaded: LoadedCard,
        classes: tuple[str, ...] | None,
        is_column: Callable[[str], bool],
    ) -> None:
        self.graph = Graph()
        self.any_shape = False  # whether the card's formulas may be daily series
        self._registry = registry
        self._card = card = loaded.card
        self._homes = loaded.homes
        self._classes = classes
        self._is_column = is_column
        self._compiler = Compiler(self)
        self._entries = {entry.title: entry for entry in card.metrics}
        self._built: dict[tuple[Any, ...], Node] = {}
        self._chain: list[tuple[str, bool]] = []  # each name, and whether it is the card's own
        self._depth = 0
        self.own_nodes = self._compiler.own
        self.options_read: set[str] = set()  # by name, in formulas

    @property
    def card_scope(self) -> Scope:
        return Scope(Level.GROUP, on_card=True).with_options(self._card.options)

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth >= MAX_DEPTH:
            raise too_deep()
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def formula(self, text: str) -> Node:
        return self._compiler.compile(parse(text), Scope(Level.GROUP))

    def stage(self, text: str) -> Node:
        """A formula for each row, in which the card's own names hold."""
        scope = replace(self.card_scope, level=Level.ROW, in_stage=True)
        node = self._compiler.compile(parse(text), scope)
        _expect_level(text, Level.ROW, node)
        if node.any_shape or inputs.POSITION in node.inputs:
            raise MetricForgeError("it must be a number for each row that needs no position.")
        return node

    def rule(self, text: str, scope: Scope | None = None) -> Node:
        """A position rule by name, or else a formula."""
        rules = self._registry.positions
        if text in rules:
            return self._definition(*chosen(text, rules[text]), scope or self.card_scope, None)
        known = {*self._card.primitives, *inputs.NAMES, inputs.SIGNAL}
        if text.isidentifier() and text not in known and not self._has_column(text):
            raise MetricForgeError(
                f"there is no rule {text!r:.60}.{suggest(text, rules)} The rules are "
                f"{listing(rules)}; a formula or a column serves too.{self._registry.broken()}"
            )
        return self.stage(text)

    def baseline(self, name: str) -> Node:
        found = chosen(name, self._registry.baselines[name])
        return self._definition(*found, Scope(Level.ROW, in_baseline=True), None)

    def function(
        self,
        name: str,
        operands: Iterable[Node],
        keywords: dict[str, Any],
        scope: Scope,
        label: str,
    ) -> Node:
        """A call of a plugin's function."""
        known = self._registry.functions
        if name not in known:
            near = suggest(name, [*functions.NAMES, *known])
            raise MetricForgeError(f"unknown function {name!r}.{near}{self._registry.broken()}")
        found, plugin = chosen(name, known[name], scope.home)
        args = list(operands)
        functions.expect(name, args, found.operands)
        for key in keywords.keys() - found.options.keys():
            raise MetricForgeError(f"{name} has no {key}=.{suggest(key, found.options)}")
        level, live = functions.common_level(args)
        if level is not Level.ROW and any("section" in need.operands for need in found.needs):
            functions.expect_rows(name, args[0])
        scope = replace(scope, level=level, on_card=False, home=plugin).with_options(keywords)
        needs = [self._dependency(found, request, scope) for request in found.needs]
        live = live and all(need.live or need.level is Level.CONSTANT for need in needs)
        return plugin_call(self.graph, found, plugin, label, [*args, *needs], scope, live)

    def resolve(self, name: str, scope: Scope, member: str | None = None) -> Node:
        if scope.on_card and (
            member or name in self._card.formulas or not self._is_data(name, scope)
        ):
            entry = self._entries.get(name if member is None else f"{name}[{member}]")
            entry = entry or self._entries.get(name)
            if entry is not None:
                return self.entry(entry, member)
        return self._named(name, scope, member)

    def entry(self, entry: Entry, member: str | None) -> Node:
        name, own_member = split_member(entry.use)
        scope = replace(self.card_scope, home=self._homes.get(entry.title))
        return self._named(name, scope.with_options(entry.options), own_member or member)

    def members(self, definition: Definition, scope: Scope) -> list[Any]:
        """The values that a family's option takes."""
        assert definition.each is not None
        offered = dict(scope.options) | {"classes": self._classes or inputs.USUAL_CLASSES}
        wanted = inspect.signature(definition.each.members).parameters.values()
        return list(
            definition.each.members(
                **{p.name: option_value(definition.each.members, p, offered) for p in wanted}
            )
        )

    def _named(self, name: str, scope: Scope, member: str | None) -> Node:
        own = scope.on_card and (name in self._card.primitives or name in self._card.formulas)
        in_rows = member is None and scope.level is Level.ROW
        if own or (
            name in self._registry.definitions and (member or not self._is_data(name, scope))
        ):
            key = (
                name,
                member,
                own,
                repr(scope.options),
                scope.live,
                scope.in_baseline,
                scope.in_stage,
                scope.home and scope.home.name,
            )
            if key not in self._built:
                with self._visiting(name, own):
                    self._built[key] = (
                        self._own(name, scope, member)
                        if own
                        else self._definition(
                            *self._registry.definition(name, scope.home), scope, member
                        )
                    )
            return self._built[key]
        if member is None and (node := self._supplied(name, scope)):
            return node
        known = [*self._registry.definitions, *inputs.NAMES, *self._entries, *self._card.primitives]
        known = [other for other in known if other != name]
        path = (
            f" (needed by {' -> '.join(step for step, _ in self._chain)})"
            if not scope.on_card
            else ""
        )
        hint = f" If it is a column of the data, write column({name!r})." if in_rows else ""
        raise MetricForgeError(
            f"unknown name {name!r:.80}{path}.{suggest(name, known)}{hint}{self._registry.broken()}"
        )

    def _has_column(self, name: str) -> bool:
        return name in self._card.inputs or self._is_column(name)

    def _is_data(self, name: str, scope: Scope) -> bool:
        """Among rows, a column called `beta` is meant, and not the metric."""
        kinds = {definition.kind for definition in self._registry.definitions.get(name, ())}
        is_metric = kinds <= {"metric", "statistic"} and (bool(kinds) or name in self._entries)
        return is_metric and scope.level is Level.ROW and (scope.in_stage or self._has_column(name))

    def _supplied(self, name: str, scope: Scope) -> Node | None:
        """An input, an option that is set, a column, or else an option's default."""
        options = dict(scope.options)
        is_given = scope.in_baseline and name in (inputs.LONG, inputs.KNOWN_OUTCOME)
        is_given |= not scope.on_card and name in inputs.HIDDEN_BY_COLUMNS.keys() - DATE_PARTS
        if name in inputs.NAMES or name == inputs.DATE or is_given:
            return self._input(name, scope)
        is_set = name in options and name not in self._card.inputs
        if not is_set and scope.level is Level.ROW and self._has_column(name):
            return inputs.column(self.graph, Number(name))
        if name in inputs.HIDDEN_BY_COLUMNS:
            return self._input(name, scope)
        value = options.get(name, self._registry.default(name, scope.home))
        number = as_number(value) if isinstance(value, str) else value
        if is_set or not scope.in_stage:
            self.options_read.add(name)
            if isinstance(number, int | float):
                return self.graph.constant(float(number))
        column = value if is_set else name if scope.in_stage else None
        return inputs.column(self.graph, Number(column)) if isinstance(column, str) else None

    def _input(self, name: str, scope: Scope) -> Node:
        in_shares = self._card.in_shares
        if name == "in_shares" or (name == "stake" and not in_shares):
            return self.graph.constant(float(in_shares or name == "stake"))
        if name == "stake":
            return functions.elementwise(
                self.graph, "abs", [self._input(inputs.POSITION, scope)], name
            )
        if name == inputs.POSITION and not in_shares:
            return self.rule(UNIT_RULE, scope)
        return inputs.node(self.graph, name, scope, self._classes)

    @contextmanager
    def _visiting(self, name: str, own: bool) -> Iterator[None]:
        if (name, own) in self._chain:
            loop = [step for step, _ in self._chain[self._chain.index((name, own)) :]]
            raise MetricForgeError(
                f"these depend on each other in a cycle: {' -> '.join([*loop, name])}."
            )
        self._chain.append((name, own))
        try:
            yield
        finally:
            self._chain.pop()

    def _own(self, name: str, scope: Scope, member: str | None) -> Node:
        if member is not None:
            raise MetricForgeError(f"{name!r} is not a family, so it has no [{member}].")
        if name in self._card.primitives:
            text, level = self._card.primitives[name], Level.ROW
        else:
            text, level = self._card.formulas[name].formula, Level.GROUP
        node = self._compiler.compile(parse(text), replace(scope, level=level))
        if not (self.any_shape and node.level is Level.DAILY):
            _expect_level(name, level, node)
        return node

    def _definition(
        self, definition: Definition, plugin: Plugin, scope: Scope, member: str | None
    ) -> Node:
        name, level = definition.name, LEVELS[definition.kind]
        live = definition.rows == "live"
        sees_live = level is Level.ROW and (scope.live or live)
        scope = replace(
            scope, level=level, live=sees_live, on_card=False, in_stage=False, home=plugin
        )
        if member is not None:
            scope = scope.with_options(self._member(definition, member, scope))
        elif definition.each and definition.each.option not in dict(scope.options):
            example = [*self.members(definition, scope), "name"][0]
            raise MissingOption(f"{name!r} is a family. Pick one, as in {name}[{example}].")
        args = [self._dependency(definition, request, scope) for request in definition.needs]
        shown = dict(scope.options)[definition.each.option] if definition.each else None
        label = name if shown is None else f"{name}[{shown}]"
        return plugin_call(self.graph, definition, plugin, label, args, scope, live)

    def _member(self, definition: Definition, member: str, scope: Scope) -> dict[str, Any]:
        if definition.each is None:
            raise MetricForgeError(f"{definition.name!r} is not a family, so it has no [{member}].")
        members = self.members(definition, scope)
        alike = [m for m in members if label_key(m) == label_key(member)]
        if definition.each.is_open:
            return {definition.each.option: member}
        if alike:
            return {definition.each.option: member if member in alike else alike[0]}
        if self._classes is None and definition.each.option == "label":
            return {"label": inputs.USUAL_CLASSES[0]}
        raise MetricForgeError(
            f"{definition.name} has no member {member!r}. It has {listing(members)}."
        )

    def _dependency(self, owner: Definition, request: Request, scope: Scope) -> Node:
        operands = [parse(text) for text in request.operands]
        if request.function in ("need", "runs"):
            node = self._compiler.compile(operands[0], scope.with_options(request.keywords))
        elif request.function == "each":
            node = self._each(request.operands[0], scope)
        elif request.function == "paths":
            by_symbol = Request("sorted_rows", ("symbol_hash", *request.operands), request.where)
            rows, declared = (
                self._dependency(owner, by_symbol, scope),
                Declared(no_interval=IN_ORDER),
            )
            node = self.graph.add(
                PathsOf(Level.GROUP, "paths", (rows,), any_shape=True, declared=declared)
            )
        else:
            where = None if request.where is None else parse(request.where)
            node = self._compiler.apply(request.function, operands, where, request.keywords, scope)
        if node.level is Level.DAILY and scope.level is Level.GROUP:
            label, kind = f"series({node.label})", RunsOf if request.function == "runs" else Series
            return self.graph.add(kind(Level.GROUP, label, (node,), any_shape=True))
        _expect_level(owner.name, scope.level, node)
        return node

    def _each(self, name: str, scope: Scope) -> Node:
        family = (
            name in self._registry.definitions and self._registry.definition(name, scope.home)[0]
        )
        if not family or family.each is None:
            raise MetricForgeError(f"each needs a family of metrics, and {name!r} is not one.")
        members = [self._named(name, scope, str(m)) for m in self.members(family, scope)]
        label = f"each({name})"
        return self.graph.add(
            Call(Level.GROUP, label, tuple(members), function=operators.stack, any_shape=True)
        )


def split_member(name: str) -> tuple[str, str | None]:
    """`precision[buy]` as its family and its member."""
    family, bracket, rest = name.partition("[")
    return (family, rest[:-1]) if bracket and rest.endswith("]") else (name, None)


def name_key(name: str) -> tuple[str, str | None]:
    """What the spellings of one metric share: `precision[Buy]` is `precision[buy]`."""
    family, member = split_member(name)
    return family, member and label_key(member)


def _expect_level(owner: str, level: Level, node: Node) -> None:
    if node.level not in (level, Level.CONSTANT):
        mend = f" Reduce it, as in mean({node.label})." if node.level is not Level.GROUP else ""
        raise MetricForgeError(
            f"{owner!r} has a value for each {level.value}, but {node.label!r} has one for "
            f"each {node.level.value}.{mend if level is not Level.ROW else ''}"
        )
