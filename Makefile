PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-all lint

demo: $(VENV)/.base
	$(BIN)/soundscene demo --overwrite

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 -m "not slow"

test-all: test examples/browser/node_modules
	$(BIN)/pytest -n 2 -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One stamp for the base install, and one for all that development needs.
$(VENV)/.dev: EXTRAS = [dev]
$(VENV)/.base $(VENV)/.dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@

examples/browser/node_modules: examples/browser/package.json
	cd examples/browser && npm install --no-package-lock --no-audit --no-fund
	touch $@
