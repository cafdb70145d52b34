"""The manual's examples run, its links lead somewhere, and its metrics page is current."""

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
# These pages' examples name the reader's own files and clusters.
NOT_RUN = ("files.md", "large-data.md")
BLOCK = re.compile(r"^```(python|toml|sh)\n(?:# (\S+\.(?:py|toml))\n)?(.*?)^```", re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if p.name not in NOT_RUN], ids=lambda p: p.name)
def test_examples_run(page, cli):
    mf.datasets.make_predictions(dates=600).to_csv("predictions.csv")
    mf.datasets.make_calls(dates=100).to_csv("calls.csv")
    names = {"__name__": "example"}
    for language, file, text in BLOCK.findall(page.read_text("utf-8")):
        if file:
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for line in re.findall("^metricforge (.*)", text, re.M):
                run = cli(*shlex.split(line, comments=True))
                assert run.exit_code == 0, f"{line}\n{run.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not heading or f"# {heading.replace('-', ' ')}\n" in path.read_text("utf-8").lower()


def test_the_metrics_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_metrics.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "Run `make docs`."


def test_the_market_example_prints_the_standard_card_by_year():
    command = [sys.executable, ROOT / "examples/sp500_reversal.py"]
    text = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    assert all(word in text for word in ("By year", "1990", "2022", "rank_ic", "win_dates"))
