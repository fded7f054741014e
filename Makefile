PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo quick test lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@# For the tests of `triage diagnose`. Installed beside pytest, these would shuffle every test.
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt --no-deps \
		--upgrade --target .venv/pytest-shufflers pytest-randomly pytest-random-order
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
