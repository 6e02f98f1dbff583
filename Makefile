PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# DEPENDENCIES=oldest takes the lowest versions that pyproject.toml allows, which pip cannot do.
PIP := $(BIN)/python -m pip install --quiet
ifeq ($(DEPENDENCIES),oldest)
INSTALL := $(BIN)/python -m uv pip install --quiet --resolution lowest-direct
INSTALLER := uv
else
INSTALL := $(PIP)
INSTALLER := "pip>=25.1"
endif

.PHONY: docs hooks arm demo test lint gallery benchmark train

demo: $(VENV)/.installed
	@mkdir -p output
	$(BIN)/oddrows scan examples/invoices/invoices.csv -o output/invoices.xlsx --report output/invoices.html

# The types are written for the newest NumPy's stubs, so the oldest versions are not linted.
test: $(if $(filter oldest,$(DEPENDENCIES)),$(VENV)/.installed-test,lint)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/docs

hooks: $(VENV)/.installed-hooks
	$(BIN)/pre-commit install

arm: $(VENV)/.installed-test
	$(BIN)/python -m tests.kernels.compile_for_arm

gallery: $(VENV)/.installed-test
	$(BIN)/python examples/gallery.py
	$(BIN)/python examples/report_picture.py

# make benchmark DATA=folder [SUITES="kde svdd"]
benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

# make train DATA=folder
train: $(VENV)/.installed
	$(BIN)/python -m training $(DATA)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) $(INSTALLER)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --editable ".[dask]" --group test --group $*
	@touch $@
