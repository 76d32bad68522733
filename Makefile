PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-lowest lint

demo: .venv/installed
	$(BIN)/sedbench run demo -o runs/demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m slow

# The quick tests, on the oldest version of each library that pyproject.toml allows.
test-lowest: .venv/lowest/installed
	.venv/lowest/bin/pytest -n auto --dist worksteal -m "not slow and not needs_extras"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/pyright --pythonplatform Windows

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -e ".[dev,cluster,viewer]" torch==2.13.0
	touch $@

.venv/lowest/installed: .venv/installed
	$(PYTHON) -m venv .venv/lowest
	$(BIN)/python .ci/lowest.py > .venv/lowest/constraints.txt
	.venv/lowest/bin/pip install --quiet -c .venv/lowest/constraints.txt -e ".[cluster,viewer]" \
		hypothesis psutil pytest pytest-xdist
	touch $@
