PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo quick test lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q triage classifiers
	touch $@

demo: install
	$(BIN)/triage demo

quick: install
	$(BIN)/python -m pytest -q -n auto --maxprocesses 6 --dist worksteal -m "not slow"

test: install
	$(BIN)/python -m pytest -q -n auto --maxprocesses 6 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
