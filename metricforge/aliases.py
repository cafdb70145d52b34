"""The usual names of the key columns, in lower case. The first of each is our own."""

ALIASES: dict[str, tuple[str, ...]] = {
    "date": ("date", "datetime", "timestamp", "time", "era", "trade_date", "day", "dt"),
    "symbol": ("symbol", "ticker", "asset", "instrument"),
    "y_pred": ("y_pred", "prediction", "pred", "score", "forecast", "signal"),
    "y_true": ("y_true", "target", "outcome", "actual", "label"),
}
