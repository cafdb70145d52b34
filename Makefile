# Every target sets up what it needs in .venv. It takes Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin

# Two workers on two cores leave none for the threads of BLAS, which spin while they wait.
test test-lowest: export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test test-lowest lint docs bench

demo: .venv/product
	$(BIN)/metricforge demo --report report.html

test: .venv/extra-dask .venv/extra-test .venv/extra-training
	$(BIN)/pytest -n 2 --dist loadfile

# The tests that lean most on the libraries. `make test-lowest LOWEST=tests` runs them all.
LOWEST ?= $(addprefix tests/,backends/test_agreement.py data io learn metrics results)
LOWEST += --deselect tests/backends/test_agreement.py::test_the_data_means_the_same_everywhere
LOWEST += --deselect 'tests/backends/test_agreement.py::test_every_card_and_a_plugin_on_every_layout[cluster'
test-lowest: .venv/lowest/ready
	.venv/lowest/bin/pytest -n 2 --dist loadfile --ignore tests/test_install.py $(LOWEST)

lint: .venv/extra-dask .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/product
	$(BIN)/python docs/write_metrics.py

bench: .venv/extra-dask .venv/extra-test .venv/extra-training .venv/extra-bench
	$(BIN)/python benchmarks/run.py $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# uv installs the many tools and peers in a fraction of pip's time.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/extra-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --editable '.[$*]'
	touch $@ .venv/product

.venv/lowest/ready: .ci/lowest.py .venv/extra-test
	$(PYTHON) -m venv --clear --without-pip .venv/lowest
	$(BIN)/python .ci/lowest.py > .venv/lowest/pins.txt
	$(BIN)/uv pip install --quiet --python .venv/lowest -c .venv/lowest/pins.txt --editable '.[dask,test]'
	touch $@
