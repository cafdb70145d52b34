# Every target sets up what it needs in .venv. It takes Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/product
	$(BIN)/metricforge demo --report report.html

test: .venv/extra-dask .venv/extra-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/extra-dask .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/product
	$(BIN)/python docs/write_metrics.py

bench: .venv/extra-dask .venv/extra-test .venv/extra-bench
	$(BIN)/python benchmarks/run.py $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/extra-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ .venv/product
