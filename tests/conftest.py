import os

import pytest
from click.testing import CliRunner

from metricforge.cli.main import main

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder that is also the working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here):
    """Runs a command line. Any exception other than an exit fails the test."""

    def run(*args, **options):
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)

    return run
