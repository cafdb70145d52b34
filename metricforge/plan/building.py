"""Resolving a card into a plan, and finding all of its faults on the way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache

from metricforge.cards.format import Entry
from metricforge.cards.loading import LoadedCard, Scorecard
from metricforge.cards.settings import faults_error
from metricforge.errors import MetricForgeError, MissingOption, listing, suggest
from metricforge.plan import functions, inputs
from metricforge.plan.graph import below, of_kind
from metricforge.plan.nodes import Call, Level, Node, Reduction, Sorted, plugin_options
from metricforge.plan.plan import MetricInfo, Plan
from metricforge.plan.resolver import Resolver, name_key, split_member
from metricforge.plan.skipping import skipped_rows
from metricforge.plan.stages import StageCompiler
from metricforge.plugin.registry import Registry

PLANS_KEPT = 64
# So that a parameter search resolves its card once. Each holds while the same names are columns.
_plans: dict[tuple[object, ...], tuple[dict[str, bool], Plan | None]] = {}


def build_plan(
    loaded: LoadedCard,
    registry: Registry,
    classes: tuple[str, ...] | None = None,
    is_column: Callable[[str], bool] = lambda name: False,
    any_shape: bool = False,
    gauge: str | None = None,
) -> Plan:
    """`is_column` is asked only about names that nothing else explains.

    With `any_shape` the card may list statistics too, for callers that want their objects.
    """
    card: tuple[object, ...] = (
        loaded.card.model_dump_json(),
        loaded.spare_options,
        loaded.only,
        *loaded.faults,
    )
    card += tuple(loaded.homes.items())
    key = (card, registry, classes, any_shape, gauge)
    asked, plan = _plans.get(key, ({}, None))
    if plan is None or any(is_column(name) != answer for name, answer in asked.items()):
        asked = {}
        answering = cache(lambda name: asked.setdefault(name, is_column(name)))
        plan = _Builder(loaded, registry, classes, answering, any_shape).build(gauge)
        if len(_plans) >= PLANS_KEPT:
            _plans.clear()
        _plans[key] = asked, plan
    return plan


@lru_cache(maxsize=PLANS_KEPT)
def baseline_rule(registry: Registry, name: str) -> Node:
    """A naive model's prediction for each row."""
    rule = Resolver(registry, LoadedCard(Scorecard(), name), None, lambda _: False).baseline(name)
    allowed = (inputs.LONG, inputs.KNOWN_OUTCOME, "horizon", inputs.COLUMN)
    if unknown := sorted(role for role in rule.inputs if not role.startswith(allowed)):
        raise MetricForgeError(
            f"The baseline {name} reads {listing(unknown)}. It may read only `long`, "
            "`known_outcome` and columns."
        )
    return rule


class _Builder:
    def __init__(
        self,
        loaded: LoadedCard,
        registry: Registry,
        classes: tuple[str, ...] | None,
        is_column: Callable[[str], bool],
        any_shape: bool,
    ) -> None:
        self._loaded, self._card, self._registry = loaded, loaded.card, registry
        self._resolver = Resolver(registry, loaded, classes, is_column)
        self._classes_known = classes is not None
        self._any_shape = self._resolver.any_shape = any_shape
        self._faults = list(loaded.faults)
        self._reported: set[str] = set()
        self._lacks_option = False

    def build(self, gauge: str | None) -> Plan:
        card, graph = self._card, self._resolver.graph
        self._check_requirements()
        for table in ("primitives", "formulas"):
            for name in getattr(card, table):
                with self._at(self._loaded.key(table, name)):
                    self._check_own_name(name)
                    self._resolver.resolve(name, self._resolver.card_scope)
        stages = StageCompiler(self._resolver, card).stages(self._at)
        for place, gate in enumerate(card.gates):
            with self._at(f"gates[{place}].where"):
                self._resolver.stage(gate.where or "1")
        listed: dict[str, tuple[MetricInfo, Node]] = {}
        for entry in card.metrics:
            if entry.title not in card.exclude:
                with self._at(self._loaded.key("metrics", entry.title)):
                    listed |= {info.name: (info, node) for info, node in self._expand(entry)}
        if not any(fault.startswith("extends:") for fault in self._faults):  # else names are lost
            self._check_references(
                list(listed), [*(node for _, node in listed.values()), *stages.formulas()]
            )
        excluded = set(map(name_key, card.exclude))
        shown = [pair for name, pair in listed.items() if name_key(name) not in excluded]
        if self._loaded.only and not self._faults:
            shown = [pair for wanted in self._loaded.only for pair in self._picked(wanted, listed)]
        if not shown and not self._faults:
            self._faults.append("metrics: the card has none. List some, or extend another card.")
        if self._faults:
            error = faults_error(self._loaded.source, self._faults)
            raise MissingOption(*error.args) if self._lacks_option else error
        metrics = [self._presented(*pair) for pair in shown]
        order = list(range(len(metrics)))
        if (
            card.sections and not self._loaded.only
        ):  # each section stands where its first metric does
            first = {info.section: i for i, info in reversed(list(enumerate(metrics)))}
            order.sort(key=lambda i: first[metrics[i].section])
        return Plan(
            [metrics[i] for i in order],
            [shown[i][1] for i in order],
            functions.total(graph, None, live=False),
            functions.total(graph, None, live=True),
            of_kind(Reduction, self._resolver.formula(gauge).args)[0] if gauge else None,
            {node: skipped_rows(graph, node, self._resolver.own_nodes) for _, node in shown},
            list(self._unseen_names(shown)),
            stages,
            self._held_rows()
            if stages.carries and any(inputs.POSITION in n.inputs for _, n in shown)
            else None,
        )

    def _picked(
        self, wanted: str, listed: dict[str, tuple[MetricInfo, Node]]
    ) -> list[tuple[MetricInfo, Node]]:
        """A metric, or a family's members. Until the classes are known, any stands for any."""
        family, member = name_key(wanted)
        members = {name: pair for name, pair in listed.items() if name_key(name)[0] == family}
        found = [pair for name, pair in members.items() if member in (None, name_key(name)[1])]
        if not found and self._classes_known:
            self._faults.append(f"there is no {wanted!r}. Choose from {listing(members)}.")
        return found or list(members.values())

    def _held_rows(self) -> Reduction:
        return of_kind(Reduction, self._resolver.formula("sum(position != 0)").args)[0]

    def _unseen_names(self, shown: list[tuple[MetricInfo, Node]]) -> Iterator[str]:
        """A note on each of the card's own names that plugins' metrics take in another sense."""
        for name in (*self._card.primitives, *self._card.formulas):
            users = [
                info.name
                for info, node in shown
                if info.plugin
                and any(n.plugin and n.label == name for n in of_kind(Call, below([node])))
            ]
            if users:
                yield (
                    f"Only the card's formulas see its own {name!r}; {listing(users, 3)} use the "
                    "plugin's. To change the trade for every metric, set signal or position."
                )

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        """Keeps a fault under its key, once, however many entries depend on it."""
        try:
            yield
        except MetricForgeError as error:
            if not key.startswith("metrics.") or str(error) not in self._reported:
                self._faults.append(f"{key}: {error}")
            self._reported.add(str(error))
            self._lacks_option |= isinstance(error, MissingOption)

    def _expand(self, entry: Entry) -> Iterator[tuple[MetricInfo, Node]]:
        name, member = split_member(entry.use)
        if entry.name != entry.use and entry.name in (*self._card.primitives, *inputs.NAMES):
            raise MetricForgeError(f"the name {entry.name!r} is already taken. Choose another.")
        members: list[str | None] = [None]
        if name in self._card.formulas:
            formula = self._card.formulas[name]
            description = formula.description or formula.formula
            info = MetricInfo(name, description, formula.unit, formula.better, None, formula.format)
            info = replace(info, chance=formula.chance)
        elif name in self._registry.definitions:
            found, plugin = self._registry.definition(name, self._loaded.homes.get(entry.title))
            info = MetricInfo(name, found.description, found.unit, found.better, found.bounds)
            info = replace(info, plugin=plugin.name, chance=found.chance)
            scope = self._resolver.card_scope.with_options(entry.options)
            if found.each and member is None and found.each.option not in entry.options:
                members = [str(m) for m in self._resolver.members(found, scope)] or members
        else:
            info = MetricInfo(name)
        for each in members:
            node = self._resolver.entry(entry, each)
            is_number = node.level in (Level.GROUP, Level.CONSTANT) and not node.any_shape
            if name in inputs.NAMES or not (is_number or self._any_shape):
                raise MetricForgeError(
                    f"{name!r} is not a metric. Put mean({name}) under [formulas] instead."
                )
            self._check_options(entry.options, [node], name)
            title = entry.title if each is None else f"{entry.title}[{each}]"
            yield replace(info, name=title, format=entry.format or info.format), node

    def _presented(self, info: MetricInfo, node: Node) -> MetricInfo:
        keeps_rows = any(n.over is Level.ROW for n in of_kind(Sorted, below([node])))
        compares = any(call.compares_symbols for call in of_kind(Call, below([node])))
        info = replace(
            info, compares_symbols=node.cross_sectional or compares, keeps_rows=keeps_rows
        )
        names = (info.name, split_member(info.name)[0])
        formats = [self._card.formats[n] for n in names if n in self._card.formats]
        sections = [s for s, under in self._card.sections.items() if set(names) & set(under)]
        return replace(info, format=[*formats, info.format][0], section=["", *sections][-1])

    def _check_own_name(self, name: str) -> None:
        """It may hide a plugin's name, so that a new plugin or release cannot break a card."""
        if not name.isidentifier():
            raise MetricForgeError("a name has letters, digits and underscores only.")
        if name in inputs.NAMES or (name in self._card.primitives and name in self._card.formulas):
            raise MetricForgeError(f"the name {name!r} is already taken. Choose another.")

    def _check_options(self, options: dict[str, object], nodes: list[Node], owner: str) -> None:
        if not options:
            return
        known = {"label"} if any(n.inputs & {"class_true"} for n in nodes) else set()
        known |= {*plugin_options(below(nodes)), *self._resolver.options_read}
        for name in sorted(options.keys() - known):
            rules = self._registry.positions.items()
            if rule := next(
                (n for n, claims in rules if any(name in d.options for d in claims)), None
            ):
                raise MetricForgeError(
                    f"{owner} has no option {name!r}. It goes with position={rule!r}."
                )
            has = f" It has {listing(sorted(known))}." if known else " It has none."
            raise MetricForgeError(f"{owner} has no option {name!r}.{suggest(name, known) or has}")

    def _check_references(self, names: list[str], nodes: list[Node]) -> None:
        card = self._card
        if not self._faults and not self._loaded.spare_options:
            with self._at("options"):
                self._check_options(dict(card.options), nodes, "the card")
        titles = [entry.title for entry in card.metrics]
        known = {*names, *titles}
        keys = set(map(name_key, known))
        under = [(f"sections.{s}", name) for s in card.sections for name in card.sections[s]]
        mentions = [
            *(("exclude", n) for n in card.exclude),
            *(("formats", n) for n in card.formats),
        ]
        gated = [(f"gates[{i}].metric", gate.metric) for i, gate in enumerate(card.gates)]
        for key, name in [*mentions, *under, *gated]:
            family, member = split_member(name)
            unsure = member is not None and family in titles
            unsure &= not self._classes_known or family in card.exclude
            if name_key(name) not in keys and not unsure:
                self._faults.append(f"{key}: {name!r} is not on the card.{suggest(name, known)}")
            elif (key, name) in gated and {name, family} & set(card.exclude):
                self._faults.append(f"{key}: {name!r} is excluded, so it cannot be tested.")
            elif (key, name) in gated and any(n.startswith(f"{name}[") for n in names):
                self._faults.append(f"{key}: {name!r} is a family. Gate one member, {name}[...].")

    def _check_requirements(self) -> None:
        for name, wanted in self._card.requires.items():
            with self._at(f"requires.{name}"):
                _check_requirement(self._registry, name, wanted)


def _check_requirement(registry: Registry, name: str, wanted: str) -> None:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.utils import canonicalize_name

    try:
        versions = SpecifierSet("" if wanted == "*" else wanted)
    except InvalidSpecifier:
        raise MetricForgeError(f'{wanted!r} is not a range of versions such as ">=1.2".') from None
    known = {
        canonicalize_name(n): p for p in registry.plugins for n in (p.name, p.distribution) if n
    }
    plugin = known.get(canonicalize_name(name))
    if plugin is None:
        raise MetricForgeError(f"the plugin {name!r} is not installed.{suggest(name, known)}")
    if plugin.fault:
        raise MetricForgeError(f"the {plugin} did not load: {plugin.fault}.")
    if versions and not (plugin.version and versions.contains(plugin.version, prereleases=True)):
        raise MetricForgeError(f"needs version {wanted}, and {plugin.version or 'none'} is here.")
