# Every target installs what it needs into .venv. Choose the interpreter with `make test PYTHON=python3.12`.
# macOS ships GNU Make 3.81, so nothing newer is used here.

BIN := .venv/bin
NPM_AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
AIDER := aider-chat==0.86.2
NPM_BIN := $(CURDIR)/.tools/node_modules/.bin

.PHONY: demo test test-install test-lowest test-agents bench lint docs pictures pins FORCE

demo: .venv/installed
	$(BIN)/improve demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --dist worksteal $(if $(IMPROVE_TEST_SLOW),,-m "not slow")

test-install: .venv/installed-dev
	IMPROVE_TEST_INSTALL=1 $(BIN)/python -m pytest -m install tests/test_install.py tests/forge/test_action.py

# The oldest releases that pyproject.toml allows, extras included, under the tests that lean on them most.
UV ?= uv
LOWEST := .tools/lowest
LOWEST_TESTS := tests/test_lowest.py tests/checks/test_syntax.py \
	tests/project/test_shell_commands.py::test_each_command_is_found \
	tests/cli/test_commands.py::test_the_demo_keeps_reverts_and_achieves \
	tests/cli/test_completion.py::test_a_nested_command_gets_completers_by_name_and_keeps_its_own_types \
	tests/workers/test_prices.py \
	tests/workers/api/test_worker.py::test_a_question_is_answered_with_tools_that_only_read \
	tests/mcp/test_server.py::test_a_client_starts_a_run_and_reads_its_report \
	tests/runs/cluster/test_cluster.py::test_nothing_that_is_sent_holds_a_key

test-lowest:
	@command -v $(UV) > /dev/null || { echo "This needs uv. Install it, or name it: make $@ UV=path/to/uv" >&2; exit 1; }
	$(UV) venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(UV) pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[anthropic,cluster,mcp,openai]'
	$(UV) pip freeze --quiet --python $(LOWEST) --exclude-editable > $(LOWEST)/pins.txt
	$(UV) pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt pytest hypothesis
	IMPROVE_TEST_LOWEST=1 PYTHONDONTWRITEBYTECODE= $(LOWEST)/bin/python -m pytest -q -p no:cacheprovider $(LOWEST_TESTS)

test-agents: .venv/installed-dev .tools/installed-npm .tools/installed-aider
	IMPROVE_TEST_CLAUDE="$(NPM_BIN)/claude" IMPROVE_TEST_CODEX="$(NPM_BIN)/codex" \
	IMPROVE_TEST_GEMINI="$(NPM_BIN)/gemini" IMPROVE_TEST_OPENCODE="$(NPM_BIN)/opencode" \
	IMPROVE_TEST_AIDER="$(CURDIR)/.tools/aider/bin/aider" $(BIN)/python -m pytest -n auto -m agent

# Each prints its figures beside its targets. All of them run, and a missed target fails the whole.
bench: .venv/installed-dev
	@status=0; for name in startup overhead long_run jobs batch slow_suite check_cost workspaces long_test_file hooks repetition transcripts; do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict improve scripts
	$(BIN)/python -m scripts.reference --check

docs: .venv/installed
	$(BIN)/python -m scripts.reference

pictures: .venv/installed
	$(BIN)/python -m scripts.pictures

# The versions that the GitHub Actions install, for every Python that improve supports.
pins:
	echo hatchling | $(UV) pip compile --quiet --universal --python-version 3.10 --no-annotate --no-header \
		$(foreach extra,anthropic cluster mcp openai,--extra $(extra)) pyproject.toml - > actions/constraints.txt

.tools/installed-npm: Makefile
	npm install --prefix .tools --no-audit --no-fund --save-exact $(NPM_AGENTS)
	@touch $@

# aider pins all of its dependencies, so it gets an environment of its own.
.tools/installed-aider: Makefile | .venv/pyvenv.cfg
	$(BIN)/python -m venv .tools/aider
	.tools/aider/bin/python -m pip install --quiet --disable-pip-version-check $(AIDER)
	@touch $@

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
