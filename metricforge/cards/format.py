"""The scorecard format."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from metricforge.cards.settings import (
    Finite,
    Names,
    Settings,
    Strict,
    ViewKeys,
    WindowLength,
    _listed,
)

FORMAT_VERSION = 3  # each only added keys, so a card of an earlier version reads as it is
BASELINE = "baseline"
MAX_ENTRIES = 2_000
NUMBER_FORMAT = re.compile(r"[+ ]?,?(\.\d{1,2})?[efg%]")


def _number_format(spec: str) -> str:
    if not NUMBER_FORMAT.fullmatch(spec):
        raise ValueError("should be a number format such as .4f, +.2%, ,.0f or .3g")
    return spec


def _known_version(version: int) -> int:
    if version > FORMAT_VERSION:
        raise ValueError(f"is newer than this metricforge reads ({FORMAT_VERSION}); upgrade it")
    return version


def _or_text(key: str) -> Any:
    """Lets plain text stand for a table with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _names(key: str | list[str]) -> list[str]:
    return [part.strip() for part in key.split(",")] if isinstance(key, str) else key


def date_or_era(value: Any) -> str | int:
    """A date as ISO text on its own clock, or an era's number."""
    if hasattr(value, "__index__") and not isinstance(value, bool):
        return int(value)
    try:
        moment = datetime.fromisoformat(str(value).strip()).replace(tzinfo=None)
    except ValueError:
        raise ValueError("should be a date such as 2026-01-05, or an era's number") from None
    return moment.isoformat().removesuffix("T00:00:00")


Since = Annotated[str | int, BeforeValidator(date_or_era)]
NumberFormat = Annotated[str, AfterValidator(_number_format)]
OptionValue = bool | int | Finite | str | list[str]
# Options that may also stand among a card's own keys, and have a flag on the command line.
COMMON_OPTIONS = ("cost", "quantiles", "k", "benchmark", "meta_model", "features")
# Text is split at its commas. The names in an inner list are taken as they are.
GateKeys = Annotated[
    list[str | ViewKeys], BeforeValidator(_listed), Field(min_length=1, max_length=6)
]


class Entry(Strict):
    """A metric on a card. Its other keys are the metric's options."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, OptionValue] = Field(init=False)

    use: str
    name: str | None = None
    format: NumberFormat | None = None

    @property
    def title(self) -> str:
        return self.name or self.use

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Formula(Strict):
    formula: str
    better: Literal["higher", "lower"] | Finite | None = None
    chance: Finite | None = None
    unit: str = ""
    description: str = ""
    format: NumberFormat | None = None


class Gate(Strict):
    metric: str
    min: Finite | None = None
    max: Finite | None = None
    on: Literal["value", "low", "high"] = "value"
    by: GateKeys | None = None
    share: Finite = Field(1.0, gt=0, le=1, description="The share of groups that must pass.")
    last: WindowLength | None = Field(None, description="Only the last dates, or a duration.")
    since: Since | None = Field(None, description="Watch from this date or era, every night.")
    where: str | None = Field(None, description="A formula that picks the rows to test.")
    against: str | None = Field(None, description='"baseline", or the path of a saved result.')
    severity: Literal["error", "warn"] = Field("error", description="A warning fails nothing.")

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a gate needs min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        if self.by is None and self.share != 1:
            raise ValueError("share counts groups, so it needs by")
        if self.since is not None and (self.last or self.by):
            raise ValueError("since watches one value from a date on, so leave out last and by")
        if self.against == BASELINE and self.by:
            raise ValueError("a baseline is compared overall, so pick rows with where, not by")
        if self.against not in (None, BASELINE) and not self.saved:
            raise ValueError(f'against is "{BASELINE}", or a saved result that ends in .json')
        if self.saved and self.where:
            raise ValueError("a saved result has no values for a gate's own where")
        return self

    @property
    def saved(self) -> str | None:
        """The path of the saved result that it compares with."""
        return self.against if (self.against or "").lower().endswith(".json") else None

    @property
    def narrows(self) -> bool:
        """Whether it tests only some of the rows."""
        return bool(self.last or self.where) or self.since is not None

    @property
    def view(self) -> list[str]:
        return [name for key in self.by or [] for name in _names(key)]


class CardFormat(Settings):
    """The keys of a card. `Scorecard` adds loading and saving."""

    format_version: Annotated[int, Field(ge=1), AfterValidator(_known_version)] = FORMAT_VERSION
    name: str = ""
    description: str = ""
    extends: Names = Field([], description="Cards to start from: names, or paths from this file.")
    requires: dict[str, str] = Field({}, description='Plugins and versions, such as ">=1.2".')
    inputs: Names = Field([], description="Extra columns that formulas read by name.")
    exclude: Names = Field([], description="Metrics to leave out.")
    metrics: list[Annotated[Entry, _or_text("use")]] = Field([], max_length=MAX_ENTRIES)
    options: dict[str, OptionValue] = Field({}, description="Options for every metric.")
    cost: Finite | str | None = Field(
        None, description="For each unit traded: a number or a column."
    )
    quantiles: int | None = Field(None, description="How many buckets the signal is cut into.")
    k: int | None = Field(None, description="How many of the highest signals to hold.")
    benchmark: Finite | str | None = Field(None, description="A column of benchmark returns.")
    meta_model: str | None = Field(None, description="The column of Numerai's meta model.")
    features: str | list[str] | None = Field(None, description="Columns, or a pattern with a *.")
    primitives: dict[str, str] = Field({}, max_length=MAX_ENTRIES, description="Row formulas.")
    formulas: dict[str, Annotated[Formula, _or_text("formula")]] = Field({}, max_length=MAX_ENTRIES)
    headlines: Names = Field([], description="The metrics that a report leads with.")
    sections: dict[str, Names] = Field({}, description="Headings, and the metrics under each.")
    formats: dict[str, NumberFormat] = Field({}, description="How to print each metric.")
    gates: list[Gate] = Field([], max_length=MAX_ENTRIES)

    @classmethod
    def known_keys(cls, table: str) -> Iterable[str]:
        models: dict[str, type[Strict]] = {"gates": Gate, "formulas": Formula}
        return models.get(table, cls).model_fields

    def with_saved_results(self, path_of: Callable[[str], str]) -> Self:
        """With other paths for the saved results that its gates name."""
        if not any(gate.saved for gate in self.gates):
            return self
        gates = [
            gate.model_copy(update={"against": path_of(gate.saved)}) if gate.saved else gate
            for gate in self.gates
        ]
        return self.model_copy(update={"gates": gates})

    def to_dict(self) -> dict[str, Any]:
        """The card as a person would write it."""
        values = self.model_dump(exclude_defaults=True)
        if self.metrics:
            values["metrics"] = [e["use"] if len(e) == 1 else e for e in values["metrics"]]
        if self.formulas:
            formulas = values["formulas"].items()
            values["formulas"] = {n: f["formula"] if len(f) == 1 else f for n, f in formulas}
        if self.by:
            values["by"] = [keys[0] if _names(keys[0]) == keys else keys for keys in self.by]
        for table in [values, *values.get("gates", [])]:
            keys = ("extends", "y_pred", "y_true", "horizon", "band") if table is values else ["by"]
            lone = {key: table[key][0] for key in keys if len(table.get(key, [])) == 1}
            table.update({key: item for key, item in lone.items() if not isinstance(item, list)})
        heading: dict[str, Any] = {
            key: values.pop(key) for key in ("name", "description") if key in values
        }
        return {"format_version": self.format_version, **heading, **values}
