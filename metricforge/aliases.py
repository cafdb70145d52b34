"""The usual names of the key columns, in lower case. The first of each is our own."""

from collections.abc import Iterable

ALIASES: dict[str, tuple[str, ...]] = {
    "date": ("date", "datetime", "timestamp", "time", "era", "trade_date", "day", "dt"),
    "symbol": ("symbol", "ticker", "asset", "instrument"),
    "y_pred": ("y_pred", "prediction", "pred", "score", "forecast", "signal"),
    "y_true": ("y_true", "target", "outcome", "actual", "label"),
}


def has_usual_name(role: str, names: Iterable[str]) -> bool:
    """Whether one of `names` is a usual name for the date, symbol, prediction or outcome."""
    return any(name.strip().casefold() in ALIASES[role] for name in names)
