PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint

demo: $(VENV)/package-installed
	$(BIN)/ads demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/everything-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/package-installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/everything-installed: setup.cfg constraints.txt requirements.txt tests/oracles.txt | $(BIN)/python
	$(INSTALL) --no-compile --requirement requirements.txt
	$(INSTALL) --no-deps --requirement tests/oracles.txt
	touch $@
