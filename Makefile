PYTHON ?= python3
BIN := .venv/bin

.PHONY: run quick test lint lock

run: .venv/core
	PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro

quick: .venv/installed
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -m "not slow" --numprocesses auto --maxprocesses 4 --dist worksteal

test: .venv/installed
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. It keeps the versions already locked wherever pyproject.toml allows.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

.venv/core: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Earmark needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	touch $@

# Every extra that needs no torch. meeteval is compiled, so this needs a C++ compiler.
.venv/installed: .venv/core
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	touch $@
