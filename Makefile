PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of processes, and each would compile every library again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest -n auto --dist loadgroup --no-loadscope-reorder

.PHONY: run quick test test-clients lint format docs

run: .venv/.installed
	@exec $(BIN)/soulsite start $(ARGS)

quick: .venv/.installed-dev
	$(PYTEST) -m "not servers and not slow" $(ARGS)

test: .venv/.installed-dev .venv/.browser
	$(PYTEST) $(ARGS)

test-clients: .venv/.installed-dev
	$(BIN)/python -m tests.clients.install
	$(BIN)/pytest tests/clients $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	SOUL_REPOSITORY_BACKEND=memory $(BIN)/soulsite makemigrations --check --dry-run

format: .venv/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/.installed-dev .venv/.browser
	$(BIN)/python -m tests.support.manual

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Soulsite needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Soulsite into .venv. This takes about a minute, once."
	@$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Soulsite and its test tools into .venv."
	@$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@# The reference for composing a folder. It pins an older mcp, so it is kept apart.
	@$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/reference toolnexus==0.21.0
	@touch $@ .venv/.installed

.venv/.browser: | .venv/.installed-dev
	@command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null \
		|| command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null \
		|| $(BIN)/playwright install chromium \
		|| echo "No Chromium could be installed, so the browser tests will be skipped."
	@touch $@
