"""The options of an evaluation. A card may hold a default for each; arguments win."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from metricforge.data.calendar import Duration
from metricforge.errors import MetricForgeError, listing, suggest

MAX_HORIZON = 10_000
MAX_WINDOW = 1_000_000_000
MAX_RESAMPLES = 100_000
# What to show of the data. The other settings say what the data is.
VIEW_SETTINGS = ("by", "rolling", "ci", "baseline")
# How a prediction becomes a trade, in the order in which they apply.
STAGE_SETTINGS = ("where", "signal", "neutralize", "position", "max_weight", "rebalance", "hold")
UNIT_RULE = "sign"
REBALANCE_UNITS = ("day", "week", "month", "quarter", "year")
MAX_HOLD, MAX_EXPOSURES = 1_000, 5_000


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _listed(value: Any) -> Any:
    value = _plain(value)
    return list(value) if isinstance(value, list | tuple) else [value]


def _not_values(value: Any) -> Any:
    if getattr(value, "name", None) is not None and hasattr(value, "iloc"):
        raise ValueError("takes the names of columns, not their values")
    return value


def _views(value: Any) -> Any:
    _not_values(value)
    entries = [value] if isinstance(value, str | tuple) else _listed(value)
    return [
        [part.strip() for part in entry.split(",")] if isinstance(entry, str) else _listed(entry)
        for entry in entries
    ]


def _text_keys(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, list | tuple):
        return {str(_plain(item)): _plain(item) for item in value}
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    return value


def _length(most: int) -> Callable[[Any], int | str]:
    """Accepts a number of dates, or a duration."""

    def checked(value: Any) -> int | str:
        value = _plain(value)
        if isinstance(value, timedelta):
            whole_days = value == timedelta(value.days)
            value = f"{value.days}d" if whole_days else f"{value.total_seconds():f}s"
        if isinstance(value, str) and not re.fullmatch(r"\s*[-+]?\d{1,30}\s*", value):
            return str(Duration.parse(value))
        number = int(value) if isinstance(value, str) else value
        if type(number) not in (int, float) or not 1 <= number <= most or number % 1:
            raise ValueError(f"should be a number of dates from 1 to {most:,}, or a duration")
        return int(number)

    return checked


def _period(value: Any) -> int | str:
    text = str(_plain(value)).strip().casefold()
    if text in REBALANCE_UNITS:
        return text
    if not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", text):
        raise ValueError(f"should be a number of dates, or one of {listing(REBALANCE_UNITS)}")
    return int(float(text))


Names = Annotated[list[str], BeforeValidator(_listed)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Horizon = Annotated[int | str, BeforeValidator(_length(MAX_HORIZON))]
WindowLength = Annotated[int | str, BeforeValidator(_length(MAX_WINDOW))]
OutcomeKind = Literal["return", "price", "class", "score"]
ViewKeys = Annotated[list[str], Field(min_length=1, max_length=6)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str) -> Self:
        """The model, or one error that lists every fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise faults_error(source, validation_faults(error, cls.known_keys)) from None

    @classmethod
    def known_keys(cls, table: str) -> Iterable[str]:
        return cls.model_fields


class Settings(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # pandas allows a column named 0

    y_pred: Annotated[Names, Field(min_length=1)] | None = Field(
        None, description="Prediction columns, one for each model."
    )
    y_true: Annotated[Names, Field(min_length=1)] | None = Field(
        None, description="The outcome column; several give a decay table."
    )
    date: str | Annotated[list[str], Field(min_length=2, max_length=2)] | None = Field(
        None, description="The date column, or the columns of the day and of the time."
    )
    symbol: str | None = Field(None, description="The symbol column.")
    weight: str | None = Field(None, description="A column of weights.")
    model: str | None = Field(None, description="The column that names each row's model.")
    returns: str | None = Field(None, description="A classifier's column of returns.")
    proba: Annotated[dict[str, str] | str, BeforeValidator(_text_keys)] | None = Field(
        None, description="The score column of each class."
    )
    classes: Annotated[dict[str, bool | int | float | str], BeforeValidator(_text_keys)] | None = (
        Field(None, description="The label that stands for each class.")
    )
    band: (
        Annotated[
            list[Annotated[Finite, Field(ge=0)]],
            Field(min_length=1, max_length=2),
            BeforeValidator(_listed),
        ]
        | None
    ) = Field(None, description="Half-width of no action: one, or prediction's then outcome's.")
    threshold: Annotated[Finite | dict[str, Finite], BeforeValidator(_text_keys)] | None = Field(
        None, description="The score that a class must reach to be called: one, or one by class."
    )
    where: str | None = Field(None, description="A formula that picks the universe's rows.")
    signal: str | None = Field(None, description="A formula that replaces the prediction.")
    neutralize: (
        Annotated[Names, Field(max_length=MAX_EXPOSURES), BeforeValidator(_not_values)] | None
    ) = Field(None, description="Columns to take out of the signal on each date.")
    position: str | None = Field(None, description="A position rule's name, or a formula.")
    max_weight: Finite | None = Field(None, gt=0, description="The largest share in one symbol.")
    rebalance: Annotated[int | str, BeforeValidator(_period)] | None = Field(
        None, description="How often to trade: a number of dates, or a unit such as week."
    )
    hold: int | None = Field(None, ge=1, le=MAX_HOLD, description="Dates to hold each date's book.")
    by: Annotated[list[ViewKeys], BeforeValidator(_views)] | None = Field(
        None, description="One table for each entry; a list crosses its keys."
    )
    rolling: WindowLength | None = Field(
        None, description="A trailing window: dates, or a duration."
    )
    horizon: Annotated[list[Horizon], Field(min_length=1), BeforeValidator(_listed)] | None = Field(
        None, description="How many dates, or how long, each outcome spans."
    )
    outcome: OutcomeKind | None = Field(None, description="What kind of thing the outcomes are.")
    delay: int | None = Field(
        None, ge=0, le=MAX_HORIZON, description="Dates of the prices from a signal to its entry."
    )
    separator: str | None = Field(None, description="What stands between a text file's fields.")
    periods_per_year: Finite | None = Field(None, gt=0, description="Dates in a year.")
    ci: Finite | None = Field(None, gt=0, lt=1, description="The level of intervals, such as 0.95.")
    resamples: int | None = Field(None, ge=20, le=MAX_RESAMPLES, description="Bootstrap draws.")
    seed: int | None = Field(None, ge=0, description="Seeds the bootstrap.")
    baseline: str | None = Field(None, description="The model that the others are compared with.")

    @field_validator("y_pred", "y_true")
    @classmethod
    def _distinct(cls, names: list[str] | None) -> list[str] | None:
        if names and len(set(names)) < len(names):
            raise ValueError("names a column twice")
        return names

    @field_validator("date", mode="before")
    @classmethod
    def _one_or_two(cls, names: Any) -> Any:
        return names[0] if isinstance(names, list | tuple) and len(names) == 1 else names

    @field_validator("threshold", mode="before")
    @classmethod
    def _was_found(cls, value: Any) -> Any:
        if any(each != each for each in (value.values() if isinstance(value, dict) else [value])):
            raise ValueError("is NaN, as when threshold_for finds none. Ask it for less")
        return value

    @field_validator("ci", mode="before")
    @classmethod
    def _not_a_percentage(cls, value: Any) -> Any:
        if isinstance(value, int | float) and (value >= 1 or isinstance(value, bool)):
            raise ValueError("should be a level such as 0.95")
        return value

    @property
    def resampled(self) -> bool:
        return self.ci is not None or self.baseline is not None

    @property
    def stages(self) -> dict[str, Any]:
        return {name: value for name, value in self.chosen().items() if name in STAGE_SETTINGS}

    @property
    def in_shares(self) -> bool:
        """Whether positions are shares of one capital, and not bets of one unit each."""
        kept = self.max_weight or self.rebalance or self.hold
        return bool(kept) or self.position not in (None, UNIT_RULE)

    def chosen(self) -> dict[str, Any]:
        """The settings that have a value."""
        values = {name: getattr(self, name) for name in Settings.model_fields}
        return {name: value for name, value in values.items() if value is not None}


def validation_faults(error: ValidationError, known_keys: Any) -> list[str]:
    """Pydantic's record as `key: what is wrong`, one for each key."""
    faults: dict[str, str] = {}
    for found in error.errors():
        # A union adds the name of each branch that it tried to the path.
        path = list(found["loc"])
        if found["type"] != "extra_forbidden":
            path[1:] = [p for p in path[1:] if not (isinstance(p, str) and _is_branch(p))]
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
        if found["type"] == "extra_forbidden":
            table = str(path[0]) if path[1:] else ""
            faults[key] = f"unknown key.{suggest(str(path[-1]), known_keys(table))}"
        else:
            message = found["msg"].removeprefix("Value error, ")
            message = "should be a name or a table" if found["type"] == "model_type" else message
            if path[1:] and path[0] in ("formulas", "primitives") and path[-1] in known_keys(""):
                message += "; a key of the card must stand above its first [table]"
            got = "" if isinstance(found["input"], dict) else f" (got {found['input']!r:.60})"
            faults.setdefault(key, f"{message}{got}.")
    return [f"{key}: {fault}" for key, fault in faults.items()]


def _is_branch(part: str) -> bool:
    return "[" in part or part in ("str", "int", "float", "bool")


def faults_error(source: str, faults: list[str]) -> MetricForgeError:
    faults = list(dict.fromkeys(faults))
    if len(faults) == 1:
        return MetricForgeError(f"{source}: {faults[0]}")
    lines = "".join(f"\n  - {fault}" for fault in faults[:50])
    return MetricForgeError(f"{source} has {len(faults)} faults:{lines}")
