PYTHON ?= python3
PORT ?= 8000
# The demo keeps its data apart from a real installation's.
DEMO_HOME := $(or $(EVALPLATFORM_HOME),$(HOME)/.evalplatform-demo)
BIN := .venv/bin
# Packages are compiled as they are first imported. Some images forbid that, and every start then pays for it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install constraints

demo: install
	EVALPLATFORM_HOME="$(DEMO_HOME)" $(BIN)/evalplatform demo --port $(PORT)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	EVALPLATFORM_HOME=.mypy_cache/home $(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evalplatform needs Python 3.11 or newer: try make PYTHON=python3.11")'
	@echo "Installing into .venv. With torch, that takes a few minutes."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[generation,dev]"
	$(BIN)/evalplatform install_spacy_model || echo "Going on without spaCy's model: the complexity measures will use their fallback."
	touch $@

# Pins what is installed in .venv. Upgrade there and run the tests first.
constraints:
	$(BIN)/pip freeze --exclude-editable | grep '==' | sed 's/+cpu$$//' | grep -vi '^en.core' > constraints.txt
