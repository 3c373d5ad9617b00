PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-all lint

demo: $(VENV)/.train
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

# One stamp for each extra that has been installed.
$(VENV)/.train $(VENV)/.dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(subst .,,$(@F))]"
	touch $@

examples/browser/node_modules: examples/browser/package.json
	cd examples/browser && npm install --no-package-lock --no-audit --no-fund
	touch $@
