"""`core` and `standard` against Polars and DuckDB, on every shape and through every interface."""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import metricforge_metrics
import numpy as np
import peers
import polars as pl
from shapes import panel, to_polars
from timing import Race

import metricforge as mf

VIEWS = (None, "year", "symbol")
ENGINES = ("streaming", "in-memory")


def agree(ours, theirs, tolerance=1e-7):
    for table, peer in zip(ours, theirs, strict=True):
        peers.agree(table, peer, tolerance)


def tables(data, card, views, **options):
    result = mf.evaluate(data, card, by=[view for view in views if view], **options)
    return [result.table(view or "all") for view in views]


def core(work, data, rows, target=2, views=VIEWS, duckdb=None, tolerance=1e-7, **options):
    """`rows()` gives Polars' rows in date order, and is timed with it."""
    ours = {"weight": "weight"} if options.get("weighted") else {}
    rivals = {
        f"Polars {engine}": lambda e=engine: peers.polars_core(rows(), views, engine=e, **options)
        for engine in ENGINES
    }
    rivals |= {"DuckDB": lambda: peers.duckdb_core("rows", views, duckdb)} if duckdb else {}
    label = f"core, {len(views)} views: {work}"
    ours = partial(tables, data, "core", views, **ours)
    return Race(label, ours, rivals, target, partial(agree, tolerance=tolerance))


def standard(work, data, rows, target=2, duckdb=None, tolerance=1e-7, **options):
    rivals = {
        f"Polars {e}": lambda e=e: peers.polars_standard(rows(), [None], engine=e, **options)
        for e in ENGINES
    }
    rivals |= {"DuckDB": lambda: peers.duckdb_standard("rows", [None], duckdb)} if duckdb else {}
    ours = partial(tables, data, "standard", [None], periods_per_year=252)
    return Race(f"standard: {work}", ours, rivals, target, partial(agree, tolerance=tolerance))


def both(work, data, rows, **options):
    yield core(work, data, rows, **options)
    yield standard(work, data, rows, **options)


def headline():
    import duckdb

    for work, dates, symbols, target in (("10M rows", 2500, 4000, 6), ("1M rows", 1000, 1000, 2)):
        frame = panel(dates, symbols)
        rows, connection = to_polars(frame), duckdb.connect()
        connection.from_arrow(rows.to_arrow()).create("rows")
        yield from both(work, frame, rows.lazy, target=target, duckdb=connection)


def sizes():
    frame = panel(1500, 5)
    yield standard("7,500 rows", frame, to_polars(frame).lazy, target=1)
    frame = panel(5000, 10_000)
    yield from both("50M rows", frame, to_polars(frame).lazy)


def shapes():
    frame = panel(5_000_000, 1, freq="min")
    single, rows = frame.droplevel("symbol"), to_polars(frame).lazy
    yield core("one symbol, 5M times", single, rows, views=VIEWS[:2], panel=False)
    yield standard("one symbol, 5M times", single, rows, panel=False)
    frame = panel(60, 50_000)
    yield from both("50,000 symbols, 60 dates", frame, to_polars(frame).lazy)

    frame, random = panel(2000, 2500), np.random.default_rng(7)
    day, symbol = frame.index.codes
    listed = random.integers(-1000, 1900, 2500)[symbol]
    changing = frame[(day >= listed) & (day < listed + 1500)]
    yield core("a changing universe", changing, to_polars(changing).lazy)
    yield standard("a changing universe", changing, to_polars(changing).lazy, exits=True)
    orders = {
        "shuffled": random.permutation(len(frame)),
        "symbol-major": symbol.argsort(stable=True),
    }
    for work, order in orders.items():
        rows = to_polars(frame.iloc[order])
        # Within a symbol, symbol-major rows are in date order already.
        in_order = rows.lazy if work == "symbol-major" else lambda r=rows: r.sort("date").lazy()
        yield from both(f"{work}, 5M rows", frame.iloc[order], in_order)
    tied = frame.assign(y_pred=frame["y_pred"].round(2), y_true=frame["y_true"].round(3))
    yield standard("heavy ties", tied, to_polars(tied).lazy, ties=True, tolerance=1e-6)
    gappy = frame.mask(random.random(frame.shape) < 0.16)
    yield core("30% missing", gappy, to_polars(gappy).lazy, gaps=True)
    narrow = frame.astype("float32")
    wide = to_polars(narrow).lazy().with_columns(pl.col(pl.Float32).cast(pl.Float64))
    yield from both("float32", narrow, lambda: wide, tolerance=1e-4)
    weighted = frame.assign(weight=random.lognormal(size=len(frame)))
    yield core("weights", weighted, to_polars(weighted).lazy, weighted=True)


def interfaces():
    frame = panel(2000, 2500)
    rows = to_polars(frame)
    text = rows.with_columns(pl.col("symbol").cast(pl.String))
    plain, arrow = frame.reset_index(), text.to_arrow()

    def coded(rows):
        return rows.with_columns(pl.col("symbol").cast(pl.Categorical)).lazy()

    for work, data, load in (
        ("pandas text columns", plain, lambda: pl.from_pandas(plain)),
        ("Polars text columns", text, lambda: text),
        ("Arrow", arrow, lambda: pl.from_arrow(arrow)),
    ):
        for race in both(work, data, lambda load=load: coded(load())):
            as_text = both(work, data, lambda load=load: load().lazy())
            twin = next(other for other in as_text if other.work == race.work)
            race.peers |= {f"{name}, uncoded": peer for name, peer in twin.peers.items()}
            yield race
    yield from both("Polars categories", rows, rows.lazy)


SCRIPT = """
import sys, polars as pl, peers
path = sys.argv[1]
types = {"date": pl.Date, "symbol": pl.Categorical}
rows = pl.scan_csv(path, schema_overrides=types) if path.endswith("csv") else pl.scan_parquet(path)
rows = rows.with_columns(pl.col("symbol").cast(pl.Categorical)).collect().set_sorted("date")
for name, values in peers.polars_standard(rows.lazy()).items():
    print(name, values[0])
"""


def command_line():
    def run(*arguments):
        command, folder = [sys.executable, *map(str, arguments)], Path(__file__).parent
        return subprocess.run(
            command, capture_output=True, check=True, text=True, cwd=folder
        ).stdout

    def same(ours, theirs):
        found = pl.read_csv(ours.encode())["value"]
        np.testing.assert_allclose(found, np.array(theirs.split()[1::2], float), rtol=1e-7)

    # As pip does on installing. The peer's libraries have their bytecode too.
    for package in (mf, metricforge_metrics):
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        for form, dates, target in (("parquet", 2500, 1), ("csv", 1250, 1)):
            path = Path(folder) / f"rows.{form}"
            rows = to_polars(panel(dates, 4000)).cast({"date": pl.Date, "symbol": pl.String})
            getattr(rows, f"write_{form}")(path)
            yield Race(
                f"command line, standard: {len(rows) // 10**6}M rows of {form}",
                partial(run, "-m", "metricforge", "score", path, "--format", "csv"),
                {"a Polars script": partial(run, "-c", SCRIPT, path)},
                target,
                same,
            )
        yield Race(
            "command line, 5M rows of csv, as a table with the sentences",
            partial(run, "-m", "metricforge", "score", path),
            {"a Polars script": partial(run, "-c", SCRIPT, path)},
            1,
        )
    helping = partial(run, "-m", "metricforge", "--help")
    yield Race("--help", helping, {"importing NumPy": partial(run, "-c", "import numpy")}, 1 / 3)
