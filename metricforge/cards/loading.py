"""Reading a card, and merging in the cards that it extends."""

import os
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli
from pydantic import ValidationError

from metricforge.atomic import checked_target, is_stream, write_text
from metricforge.cards.format import COMMON_OPTIONS, CardFormat, Entry
from metricforge.cards.settings import VIEW_SETTINGS, faults_error, validation_faults
from metricforge.errors import MetricForgeError, listing, suggest
from metricforge.plugin.definitions import Definition, definition_of
from metricforge.plugin.discovery import Plugin
from metricforge.plugin.registry import Registry, load_registry

MAX_CARD_BYTES = 1_000_000
MAX_CARDS_EXTENDED = 50
TABLES = ("requires", "options", "primitives", "formulas", "sections", "formats")


class Scorecard(CardFormat):
    """Which metrics to compute, how to show them, and what a model must reach."""

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise faults_error("The card", validation_faults(error, self.known_keys)) from None

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # not for model_validate

    @classmethod
    def load(cls, card: str | os.PathLike[str]) -> "Scorecard":
        """A built-in or shipped card by name, or a file, with what it extends merged in."""
        return load_card(card, load_registry()).whole()

    def to_toml(self, path: str | os.PathLike[str] | None = None) -> str:
        """The card as TOML, also written to `path` if one is given.

        In a file, the paths that it names start from that file's folder.
        """
        import tomli_w

        card = self
        if path is not None and not is_stream(target := checked_target(path)):
            parents = [_seen_from(target, parent) for parent in self.extends]
            card = self.model_copy(update={"extends": parents})
            card = card.with_saved_results(lambda saved: _seen_from(target, saved))
        text = tomli_w.dumps(card.to_dict())
        if path is not None:
            write_text(path, text)
        return text


def _seen_from(target: Path, parent: str) -> str:
    """How a card stored at `target` names what `parent` names from the working directory."""
    named, path = load_registry().cards, Path(os.path.expanduser(parent))
    # A bare word that is no file may be the card of a plugin that is given later.
    if parent in named or not (os.path.isfile(path) or path.suffix or path.parent.name):
        return parent
    if os.path.realpath(path) == os.path.realpath(target):
        raise MetricForgeError(f"Writing {target} would replace a file that this card reads.")
    folder = target.parent.resolve()  # `..` leaves the real folder, not a link to it
    if path.is_absolute() or folder == Path.cwd():
        return parent
    path = Path(os.path.realpath(path.parent), path.name)
    if path.drive != folder.drive:
        return path.as_posix()
    name = Path(os.path.relpath(path, folder)).as_posix()
    return f"./{name}" if name in named or name.startswith("~") else name


@dataclass(eq=False)
class LoadedCard:
    """A card that extends nothing, the faults found so far, and where inherited keys stand."""

    card: Scorecard
    source: str
    faults: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    homes: dict[str, Plugin] = field(default_factory=dict)  # of the metrics that plugins listed
    only: tuple[str, ...] = ()  # the metrics to compute, if not all
    spare_options: bool = False  # it took over another card's, and need not use them all
    files: list[Path] = field(default_factory=list)  # its own, and all that it reads

    def key(self, table: str, name: str) -> str:
        """How a message names an entry of a table."""
        key = f"{table}.{name}"
        origin = self.origins.get(key, self.source)
        return key if origin == self.source else f"{key} (in {origin})"

    def under(self, other: "LoadedCard") -> "LoadedCard":
        """With the other card's options and stages, where it sets none of its own."""
        own, theirs = self.card, other.card
        update = theirs.stages | own.stages | {"options": theirs.options | own.options}
        if theirs.stages:
            update["primitives"] = {**theirs.primitives, **own.primitives}
        return replace(self, card=own.model_copy(update=update), spare_options=True)

    def updated(self, **keys: Any) -> "LoadedCard":
        return replace(self, card=self.card.model_copy(update=keys))

    def narrowed(self, wanted: "LoadedCard") -> "LoadedCard":
        """Only the metrics that `wanted` lists. Where this card has them, they mean the same."""
        own = {entry.title: entry for entry in self.card.metrics}
        listed = {entry.title: entry for entry in wanted.card.metrics}
        new = {
            title: entry
            for title, entry in listed.items()
            if entry.options
            or entry.name
            or title.partition("[")[0] not in own
            or (title in wanted.homes and wanted.homes[title] != self.homes.get(title))
        }
        hidden = new.keys() & wanted.homes.keys()
        update = {
            "metrics": [*(own | new).values()],
            "formulas": {n: f for n, f in self.card.formulas.items() if n not in hidden},
            "exclude": [],
            "gates": [],
            **dict.fromkeys(VIEW_SETTINGS),
        }
        homes = {title: home for title, home in self.homes.items() if title not in new}
        return replace(
            self,
            card=self.card.model_copy(update=update),
            faults=wanted.faults,
            homes=homes | wanted.homes,
            only=tuple(listed),
            spare_options=True,
        )

    def whole(self) -> Scorecard:
        if self.faults:
            raise faults_error(self.source, self.faults)
        return self.card


def load_card(card: Any, registry: Registry) -> LoadedCard:
    """From a name, a path, a `Scorecard` or a list of metrics. Faults are kept for later."""
    if isinstance(card, LoadedCard):
        return card
    loader = _Loader(registry)
    if isinstance(card, Scorecard):
        return loader.merged(card, [], f"The card {card.name}".strip(), Path(), ())
    if isinstance(card, str) and card in registry.definitions and card not in registry.cards:
        card = [card]
    if isinstance(card, list | tuple):
        tagged = {
            found.name: found for found in map(definition_of, card) if isinstance(found, Definition)
        }
        names = [found.name if (found := definition_of(entry)) else entry for entry in card]
        loaded = loader.merged(*_validated({"metrics": names}), "The card", Path(), ())
        loaded.homes = {
            n: registry.definitions[n][d]
            for n, d in tagged.items()
            if d in registry.definitions.get(n, {})
        }
        return loaded
    if not isinstance(card, str | os.PathLike):
        raise MetricForgeError(
            f"card= takes a name, a path, a Scorecard or a list of metrics, not a "
            f"{type(card).__name__}. Pass arrays as y_pred= and y_true=."
        )
    return loader.named(card, Path(), ())


class _Loader:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._loaded = 0

    def named(
        self, name: str | os.PathLike[str], folder: Path, chain: tuple[Path, ...]
    ) -> LoadedCard:
        shipped = isinstance(name, str) and name in self._registry.cards
        path = self._registry.card(str(name)) if shipped else folder / os.path.expanduser(name)
        source = f"The card {name}" if shipped else str(path)
        text = self._read(path, str(name))
        if (resolved := path.resolve()) in chain:
            loop = " -> ".join(link.name for link in (*chain, path))
            raise MetricForgeError(f"the cards extend each other in a cycle: {loop}.")
        self._loaded += 1
        if self._loaded > MAX_CARDS_EXTENDED:
            raise MetricForgeError(f"a card may extend at most {MAX_CARDS_EXTENDED} cards in all.")
        card, faults = _parsed(text, source, path.stem)
        return self.merged(card, faults, source, path.parent, (*chain, resolved))

    def _read(self, path: Path, name: str) -> str:
        try:
            with path.open("rb") as file:
                content = file.read(MAX_CARD_BYTES + 1)
            if len(content) <= MAX_CARD_BYTES:
                return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise MetricForgeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, ValueError) as error:
            known = self._registry.cards
            near = suggest(name, [*known, *[f"{name}.toml"] * os.path.isfile(f"{path}.toml")])
            reason = getattr(error, "strerror", error)
            raise MetricForgeError(
                f"No card is named {name!r:.200}, and no such file can be read ({reason})."
                f"{near} The named cards are {listing(known)}."
                f"{self._registry.broken()}"
            ) from None
        raise MetricForgeError(f"{path} is over the limit for a card, {MAX_CARD_BYTES:,} bytes.")

    def merged(
        self, card: Scorecard, faults: list[str], source: str, folder: Path, chain: tuple[Path, ...]
    ) -> LoadedCard:
        card = card.with_saved_results(lambda saved: str(folder / os.path.expanduser(saved)))
        result = LoadedCard(card, source, list(faults), files=list(chain[-1:]))
        result.files += [Path(gate.saved) for gate in card.gates if gate.saved]
        parents = []
        for name in card.extends:
            try:
                parents.append(self.named(name, folder, chain))
                result.faults += [f"{parents[-1].source}: {fault}" for fault in parents[-1].faults]
                result.origins |= parents[-1].origins
                result.homes |= parents[-1].homes
                result.files += parents[-1].files
            except MetricForgeError as error:
                result.faults.append(f"extends: {error}")
        titles = [entry.title for entry in card.metrics]
        result.faults += [
            f"metrics: {title!r} is listed twice. Give one of them a name of its own."
            for title in dict.fromkeys(titles)
            if titles.count(title) > 1
        ]
        result.faults += [
            f"{table}.{name}: {parent.source} has a metric of that name. Choose another."
            for parent in parents
            for table in ("primitives", "formulas")
            for name in getattr(card, table).keys() & {entry.title for entry in parent.card.metrics}
            if name not in getattr(parent.card, table)
        ]
        own = {"metrics": titles, "formulas": card.formulas, "primitives": card.primitives}
        result.origins |= {f"{table}.{name}": source for table in own for name in own[table]}
        result.homes = {
            k: v for k, v in result.homes.items() if all(k not in n for n in own.values())
        }
        if home := next(
            (
                claims[p]
                for claims in self._registry.cards.values()
                for p in chain[-1:]
                if p in claims
            ),
            None,
        ):
            result.homes |= {name: home for names in own.values() for name in names}
        result.card = _merge([*(parent.card for parent in parents), card])
        return result


def _merge(cards: list[Scorecard]) -> Scorecard:
    """Later cards win. Each card's formulas follow its metrics, unless it lists them itself."""
    values: dict[str, Any] = {table: {} for table in TABLES} | {"gates": [], "inputs": []}
    entries: dict[str, Entry] = {}
    exclude: list[str] = []
    for card in cards:
        values |= card.chosen() | ({"headlines": card.headlines} if card.headlines else {})
        for table in TABLES:
            values[table] |= getattr(card, table)
        values["options"] |= card.model_dump(include={*COMMON_OPTIONS}, exclude_none=True)
        for key in ("gates", "inputs"):
            values[key] += [item for item in getattr(card, key) if item not in values[key]]
        listed = {entry.title: entry for entry in card.metrics}
        entries |= listed | {n: Entry(use=n) for n in card.formulas if n not in listed}
        exclude = [name for name in exclude if name not in listed] + card.exclude
    update = {"extends": [], "metrics": list(entries.values()), "exclude": exclude}
    return cards[-1].model_copy(update=values | update | dict.fromkeys(COMMON_OPTIONS))


@lru_cache(maxsize=64)
def _parsed(text: str, source: str, stem: str) -> tuple[Scorecard, list[str]]:
    try:
        values = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise MetricForgeError(f"{source} is not valid TOML: {error}.") from None
    return _validated({"name": stem} | values)


def _validated(values: dict[str, Any]) -> tuple[Scorecard, list[str]]:
    """The card without its malformed keys, so that the rest can still be checked."""
    try:
        return Scorecard.model_validate(values), []
    except ValidationError as error:
        faults = validation_faults(error, Scorecard.known_keys)
        bad = {found["loc"][:2] for found in error.errors()}
    sound: dict[str, Any] = {}
    for key, value in values.items():
        if key in ("metrics", "gates") and isinstance(value, list) and (key,) not in bad:
            sound[key] = [item for i, item in enumerate(value) if (key, i) not in bad]
        elif key in TABLES and isinstance(value, dict) and (key,) not in bad:
            sound[key] = {name: item for name, item in value.items() if (key, name) not in bad}
        elif all(place[0] != key for place in bad):
            sound[key] = value
    return Scorecard.model_validate(sound), faults
