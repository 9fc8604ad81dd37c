# Every target installs what it needs into .venv. Choose the interpreter with `make test PYTHON=python3.12`.
# macOS ships GNU Make 3.81, so nothing newer is used here.

BIN := .venv/bin

.PHONY: demo test lint FORCE

demo: .venv/installed
	$(BIN)/improve demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict improve

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@

# A working .venv is left alone, unless PYTHON names another interpreter than the one that made it.
IDENTIFY := -c 'import os, sys; print(os.path.realpath(sys.base_prefix), sys.version)'
WORKS := $(shell test -x $(BIN)/pip && $(BIN)/python $(IDENTIFY) 2>/dev/null)
WANTED := $(if $(PYTHON),$(shell $(PYTHON) $(IDENTIFY) 2>/dev/null),$(WORKS))
ifneq ($(WORKS),$(or $(WANTED),none))
.venv/pyvenv.cfg: FORCE
endif

PYTHON ?= python3

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
		{ echo "$(PYTHON) is not Python 3.10 or newer. Name one that is: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
