"""`metricforge list`, `explain`, `check` and `schema`: the commands that read no data."""

import inspect
import json
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from metricforge.cards.loading import Scorecard, load_card
from metricforge.cards.schema import card_schema
from metricforge.cli.output import say, show_tables
from metricforge.errors import MetricForgeError, MissingOption, suggest
from metricforge.plan import explaining, inputs
from metricforge.plan.building import build_plan
from metricforge.plan.graph import below
from metricforge.plan.nodes import plugin_options
from metricforge.plan.plan import MetricInfo, Plan, first_paragraph
from metricforge.plan.resolver import split_member
from metricforge.plugin.definitions import Definition
from metricforge.plugin.registry import Registry, chosen, load_registry
from metricforge.results.tables import TextTable, direction


def list_everything(plugins: Sequence[str]) -> None:
    registry = load_registry(plugins)
    rows: dict[bool, list[list[str]]] = {True: [], False: []}
    tables = (registry.definitions, registry.functions, registry.positions, registry.baselines)
    for claims in (claims for table in tables for claims in table.values()):
        for found, plugin in claims.items():
            name, summary = (
                found.name + "[...]" * bool(found.each),
                first_paragraph(found.description),
            )
            summary = "CLASH: another plugin has this name. " * (len(claims) > 1) + summary
            is_metric = found.kind == "metric"
            trait = direction(found.better) if is_metric else found.kind
            rows[is_metric].append([name, trait, plugin.name, summary])
    extensions = [
        [name, found.kind, plugin.name, first_paragraph(found.description)]
        for table in (registry.charts, registry.findings, registry.analyses)
        for name, claims in table.items()
        for found, plugin in claims.items()
    ]
    cards = [[name, _card_summary(registry, name)] for name in registry.cards]
    loaded = [
        [p.name, p.version or "", f"BROKEN: {p.fault}" if p.fault else "loaded"]
        for p in registry.plugins
    ]
    show_tables(
        [
            TextTable("Metrics", ["name", "better", "plugin", "meaning"], rows[True], 4),
            TextTable("Building blocks", ["name", "kind", "plugin", "meaning"], rows[False], 4),
            TextTable("Charts and analyses", ["name", "kind", "plugin", "meaning"], extensions, 4),
            TextTable("Cards", ["name", "meaning"], cards, 2),
            TextTable("Plugins", ["name", "version", "state"], loaded, 3),
        ]
    )


def _card_summary(registry: Registry, name: str) -> str:
    try:
        return load_card(name, registry).whole().description
    except MetricForgeError as error:
        return f"BROKEN: {error}"


def explain_name(name: str, mermaid: bool, plugins: Sequence[str]) -> None:
    registry, family = load_registry(plugins), split_member(name)[0]
    others = [
        t[name] for t in (registry.functions, registry.positions, registry.baselines) if name in t
    ]
    extensions = (
        registry.charts.get(name) or registry.findings.get(name) or registry.analyses.get(name)
    )
    if meaning := (inputs.NAMES | inputs.HIDDEN_BY_COLUMNS).get(name):
        say(f"{name}: an input\n\n{meaning}")
    elif others and family not in registry.definitions and name not in registry.cards:
        found, plugin = chosen(name, others[0])
        say(f"{name}: a {found.kind} of the {plugin}\n\n{_described(found)}")
    elif extensions and family not in registry.definitions and name not in registry.cards:
        added, plugin = chosen(name, extensions)
        say(f"{name}: the {added.kind} of the {plugin}\n\n{added.description}")
    elif family in registry.definitions and name not in registry.cards:
        found, plugin = registry.definition(family)
        if not mermaid:
            say(f"{name}: a {found.kind} of the {plugin}\n\n{_described(found)}")
        # A building block has a graph only once a metric has set its options.
        with suppress(*[MissingOption] * (found.kind != "metric")):
            plan = _plan_of(registry, found, found.example if name == family else name)
            say(explaining.mermaid(plan) if mermaid else _dependencies(plan))
    else:
        try:
            loaded = load_card(name, registry)
        except MetricForgeError as error:
            metric = suggest(name, registry.definitions).replace("mean", "mean the metric")
            raise MetricForgeError(f"{error}{metric}") from None
        plan = build_plan(loaded, registry)
        heading = f"{loaded.card.name}: {explaining.size(plan)}\n{loaded.card.description}"
        heading = heading.strip() + explaining.stages(loaded.card)
        say(
            explaining.mermaid(plan) if mermaid else f"{heading.strip()}\n\n{explaining.tree(plan)}"
        )


def _plan_of(registry: Registry, found: Definition, name: str) -> Plan:
    reduced = found.kind in ("primitive", "daily")
    card = (
        Scorecard(formulas={"its_mean": f"mean({name})"}) if reduced else Scorecard(metrics=[name])
    )
    plan = build_plan(load_card(card, registry), registry, any_shape=True)
    if reduced:  # a card can hold only its mean; show what lies under that
        return replace(plan, metrics=[MetricInfo(name)], outputs=[plan.outputs[0].args[0].args[0]])
    return plan


def _described(found: Definition) -> str:
    lines = [found.description, ""]
    if found.kind == "metric":
        lines += [f"Better: {direction(found.better) or 'neither way'}"]
        lines += [f"Unit: {found.unit}"] * bool(found.unit)
        lines += [f"Undefined when: {found.undefined}"] * bool(found.undefined)
    with suppress(OSError, TypeError):
        lines += ["", textwrap.indent(textwrap.dedent(inspect.getsource(found.function)), "    ")]
    return "\n".join(lines)


def _dependencies(plan: Plan) -> str:
    options = plugin_options(below(plan.outputs))
    return f"Options: {', '.join(sorted(options)) or 'none'}\n\n{explaining.tree(plan)}"


def check_cards(cards: Sequence[str], plugins: Sequence[str]) -> None:
    registry, faults = load_registry(plugins), []
    for card in cards:
        try:
            loaded = load_card(card, registry)
            plan = build_plan(loaded, registry)
        except MetricForgeError as error:
            faults.append(str(error))
            continue
        extra = f"; it reads the columns {', '.join(plan.columns)}" if plan.columns else ""
        size = f"{explaining.size(plan)}, {len(loaded.card.gates)} gates"
        say(f"{card} is valid: {size}{extra}.{explaining.stages(loaded.card)}")
    if faults:
        raise MetricForgeError("\n".join(faults))


def print_schema(plugins: Sequence[str]) -> None:
    definitions = load_registry(plugins).definitions
    names = [name for name, found in definitions.items() if any(d.kind == "metric" for d in found)]
    say(json.dumps(card_schema(names), indent=2))
