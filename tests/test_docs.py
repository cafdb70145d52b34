"""The manual's examples run, its links lead somewhere, and its metrics page is current."""

import copy
import inspect
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import metricforge as mf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LARGE_DATA = ROOT / "docs/large-data.md"
BLOCK = re.compile(r"^```(python|toml|sh)\n(?:# (\S+\.(?:py|toml))\n)?(.*?)^```", re.S | re.M)


def run_examples(page_text, cli, module="example"):
    names = {"__name__": module}
    for language, file, text in BLOCK.findall(page_text):
        if file:
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for line in re.findall("^metricforge (.*)", text, re.M):
                run = cli(*shlex.split(line, comments=True))
                assert run.exit_code == 0, f"{line}\n{run.output}"
    return names


@pytest.mark.parametrize("page", [p for p in PAGES if p != LARGE_DATA], ids=lambda p: p.name)
def test_examples_run(page, cli):
    frame = mf.datasets.make_predictions(dates=600)
    frame.to_csv("predictions.csv")
    (100 * (1 + frame["y_true"].unstack()).cumprod()).to_csv("prices.csv")
    mf.datasets.make_calls(dates=100).to_csv("calls.csv")
    run_examples(page.read_text("utf-8"), cli)


@pytest.fixture
def scheduler(monkeypatch):
    """The address of a cluster on loopback. An example that starts its own gets this one."""
    import dask
    from dask import distributed

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    # Even without a dashboard the scheduler serves HTTP, by default on every interface.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    nanny = {"distributed.nanny": copy.deepcopy(dask.config.get("distributed.nanny"))}
    with (
        dask.config.set(nanny),  # so that what an example sets there is undone
        distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster,
    ):
        connect = distributed.Client

        def client(**options):
            inspect.signature(distributed.LocalCluster).bind(**options)
            return connect(cluster, set_as_default=False)

        monkeypatch.setattr(distributed, "Client", client)
        yield cluster.scheduler_address


def test_the_large_data_examples_run(scheduler, here, cli):
    frame = mf.datasets.make_predictions(dates=60).reset_index()
    for month, rows in frame.groupby(frame["date"].dt.month):
        for folder in (here / "predictions", here / f"runs/2024-{month:02}"):
            folder.mkdir(parents=True, exist_ok=True)
            rows.to_parquet(folder / f"{month}.parquet")
    text = LARGE_DATA.read_text("utf-8")
    local = {"tcp://scheduler:8786": scheduler, "s3://bucket": here.as_uri()}
    for address in re.findall(r"\w+://[\w.:-]+", text):  # an unknown one fails before any run
        text = text.replace(address, local[address])
    names = run_examples(text, cli, "__main__")
    assert names["result"]["edge"] == pytest.approx(mf.evaluate(frame)["edge"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_the_metrics_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_metrics.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "Run `make docs`."


def test_the_market_example_prints_the_standard_card_by_year():
    command = [sys.executable, ROOT / "examples/sp500_reversal.py"]
    text = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    assert all(word in text for word in ("By year", "1990", "2022", "rank_ic", "win_dates"))
