PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint gallery benchmark

demo: $(VENV)/.installed
	@mkdir -p output
	$(BIN)/oddrows scan examples/iris.csv --label species --plot output/iris.png --report output/iris.html

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gallery: $(VENV)/.installed-test
	$(BIN)/python examples/gallery.py
	$(BIN)/python examples/report_picture.py

# make benchmark DATA=folder [SUITES="kde svdd"]
benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dask]" --group test --group $*
	@touch $@
