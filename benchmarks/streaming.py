"""Time and peak memory of the standard card, overall and by year, on date-ordered Parquet.

    python benchmarks/streaming.py --rows 20 200 --peer-rows 20 --worker-rows 100

Sizes are millions of rows. Each run is a process of its own, so its time includes its imports.
The data is written to a temporary folder, about 17 MB for each million rows. Linux and macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SYMBOLS, DATES_A_FILE, ROW_GROUP = 4000, 2500, 1_000_000
VIEWS = [None, "year"]
PERIODS = 252
ENVIRONMENT = dict(os.environ)  # starting a cluster changes it, to the cost of later children


def write(folder, millions):
    """Hourly bars, 10 million rows a file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder.mkdir()
    random, dates = np.random.default_rng(0), round(millions * 1e6 / SYMBOLS)
    names = pa.array([f"S{number:04}" for number in range(SYMBOLS)])
    for number, first in enumerate(range(0, dates, DATES_A_FILE)):
        hours = np.arange(first, min(dates, first + DATES_A_FILE))
        moments = (np.datetime64("2010-01-01T00") + hours.astype("m8[h]")).astype("M8[us]")
        y_true = random.normal(0, 0.01, len(hours) * SYMBOLS)
        columns = {
            "date": np.repeat(moments, SYMBOLS),
            "symbol": names.take(np.tile(np.arange(SYMBOLS), len(hours))),
            "y_pred": 0.05 * y_true + random.normal(0, 0.005, len(y_true)),
            "y_true": y_true,
        }
        pq.write_table(pa.table(columns), folder / f"{number:04}.parquet", row_group_size=ROW_GROUP)


def metricforge(folder, client=None):
    import metricforge as mf

    result = mf.evaluate(folder, by="year", periods_per_year=PERIODS, client=client)
    tables = [{}, {}]
    for row in json.loads(result.to_json())["rows"]:
        tables[row["view"] == "year"].setdefault(row["metric"], []).append(row["value"])
    return tables


def polars(folder):
    import peers
    import polars as pl

    return peers.polars_standard(pl.scan_parquet(f"{folder}/*.parquet"), VIEWS, periods=PERIODS)


def duckdb(folder):
    import duckdb
    import peers

    connection = duckdb.connect(config={"temp_directory": f"{folder}.spill"})
    connection.execute("SET enable_progress_bar = false")
    connection.read_parquet(f"{folder}/*.parquet").create_view("predictions")
    return peers.duckdb_standard("predictions", VIEWS, connection)


TASKS = {task.__name__: task for task in (write, metricforge, polars, duckdb)}


def measured(task, *arguments):
    """Seconds, peak MiB and values; None for the values if the process failed."""
    started = time.perf_counter()
    command = [sys.executable, __file__, "--child", task, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, peak, None if status else json.loads(output)


def check(ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        assert own.keys() == other.keys()
        for name, values in other.items():
            np.testing.assert_allclose(own[name], values, rtol=1e-7, atol=1e-13, err_msg=name)


def alone(folder, millions, with_peers, repeats):
    """Prints each engine's best time, and gives metricforge's values."""
    for engine in ["metricforge", *(["polars", "duckdb"] if with_peers else [])]:
        runs = [measured(engine, folder) for _ in range(repeats)]
        seconds, peak, values = min(runs, key=lambda run: run[0])
        if engine == "metricforge":
            ours, our_seconds = values, seconds
        if values is None:
            print(f"{millions:>6g}M  {engine:<12} failed after {seconds:.1f} s at {peak:,.0f} MiB")
            continue
        check(ours, values)
        print(
            f"{millions:>6g}M  {engine:<12} {seconds:7.2f} s {seconds / millions * 1e3:6.0f} ns/row"
            f" {max(run[1] for run in runs):8,.0f} MiB {seconds / our_seconds:6.2f}x",
            flush=True,
        )
    return ours


def on_workers(folder, millions, expected, repeats):
    from distributed import Client, LocalCluster

    times = []
    for workers in (1, 2):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        with cluster, Client(cluster) as client:
            runs = []
            for _ in range(repeats + 1):  # the first also imports, and is left out
                started = time.perf_counter()
                values = metricforge(folder, client)
                runs.append(time.perf_counter() - started)
                check(expected, values)
        times.append(min(runs[1:]))
        label = f"{workers} worker(s)"
        print(
            f"{millions:>6g}M  {label:<12} {times[-1]:7.2f} s {times[0] / times[-1]:6.2f}x as fast"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=float, nargs="*", default=[20, 200], help="streamed alone")
    parser.add_argument("--peer-rows", type=float, nargs="*", default=[20], help="with the peers")
    parser.add_argument("--worker-rows", type=float, nargs="*", default=[100], help="on Dask")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        task, folder, *numbers = options.child
        values = TASKS[task](Path(folder), *map(float, numbers))
        print(json.dumps(values, default=np.ndarray.tolist))
        return
    for millions in sorted({*options.rows, *options.peer_rows, *options.worker_rows}):
        with TemporaryDirectory() as scratch:
            folder = Path(scratch) / "rows"
            measured("write", folder, millions)  # a child's peak would include this process's
            values = alone(folder, millions, millions in options.peer_rows, options.repeats)
            if millions in options.worker_rows:
                on_workers(folder, millions, values, options.repeats)


if __name__ == "__main__":
    main()
