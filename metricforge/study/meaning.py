"""What one model's data means. It is settled before the scan, and every later step reads it."""

from collections.abc import Mapping
from dataclasses import dataclass

from metricforge.cards.settings import OutcomeKind
from metricforge.data.calendar import Calendar
from metricforge.data.roles import UNNAMED
from metricforge.plugin.definitions import Outcomes
from metricforge.study.columns import Roles

UNKNOWN_OVERLAP = "the outcomes do not show how many dates they span: pass horizon"
NOT_RETURNS = {
    "class": 'the outcomes are class labels, not returns: pass returns=, or outcome="return"',
    "score": 'the outcomes are never negative, so they look like scores: if not, outcome="return"',
    "price": 'the outcomes look like prices: pass outcome="price" to score their returns',
}
NOUNS = {"return": "returns", "price": "prices", "class": "classes", "score": "scores"}


@dataclass(frozen=True)
class Outcome:
    """One column of outcomes.

    `overlap` is how many scored dates each spans, or None if that is unknown. `known_after` is how
    many dates of the data pass until one is certain to be complete.
    """

    column: str
    kind: OutcomeKind
    overlap: float | None
    known_after: int
    source: str  # where the overlap comes from
    has_direction: bool = False  # classes that are -1, 0 and 1
    to_returns: bool = False  # prices, scored as the returns from the latest known one
    is_fraction: bool = False  # returns such as 0.01 for 1%
    longer: int | None = None  # the overlap that the outcomes show, where it exceeds a given one

    @property
    def unfit(self) -> dict[Outcomes, str]:
        """What a metric may need of the outcomes and these lack, with the reason."""
        if self.kind == "return" or self.to_returns:
            return {}
        lacking: list[Outcomes] = ["returns"] if self.has_direction else ["returns", "directions"]
        return dict.fromkeys(lacking, NOT_RETURNS[self.kind])

    def __str__(self) -> str:
        what = NOUNS[self.kind] + ", scored as returns" * self.to_returns
        if self.overlap is None:
            return f"{self.column} holds {what} of unknown overlap"
        dates = f"{self.overlap:.3g}" if self.overlap % 1 else f"{self.overlap:,}"
        plural = "s" * (self.overlap != 1)
        return f"{self.column} holds {what} over {dates} date{plural} ({self.source})"


@dataclass(frozen=True, eq=False)
class Meaning:
    """Which column plays which part, what the outcomes are, and the calendar of the scored dates.

    `is_sparse` says that the model predicts on a sparser calendar than the outcomes have; the dates
    between are then not scored. `weekends` has the weekend days on which each symbol trades.
    """

    columns: Roles
    outcomes: tuple[Outcome, ...]
    calendar: Calendar
    periods_per_year: float | None
    dates: int = 0  # how many there are
    is_sparse: bool = False
    weekends: Mapping[str, int] | None = None

    def __str__(self) -> str:
        named = {"date": self.columns.date, "symbol": self.columns.symbol}
        keys = " and ".join(r if n.startswith(UNNAMED) else n for r, n in named.items() if n)
        year = self.periods_per_year
        parts = [
            f"Rows are by {keys}" if keys else "Rows have no dates",
            *map(str, self.outcomes),
            "only the dates with predictions count" * self.is_sparse,
            f"{year:,.6g} periods a year" if year else "",
        ]
        return "; ".join(filter(None, parts)) + "."
