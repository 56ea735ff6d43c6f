PYTHON ?= python3
# The release that the figures were measured with. For another build, set TORCH to pip's arguments.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.test-tools

demo: .venv/.product
	$(BIN)/hyperbranch demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test-tools: .venv/.product
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@
