PYTHON ?= python3
BIN := .venv/bin

# The tests start Python hundreds of times, and it would compile everything anew each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-unit lint bench

demo: .venv/has-plugin
	$(BIN)/pytest --golden-set=golden

# Three workers keep two cores busy while tests wait on their servers.
test: .venv/has-tools
	$(BIN)/pytest -n 3 --dist worksteal

test-unit: .venv/has-tools
	$(BIN)/pytest tests/unit

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment like a user's, without the other pytest plugins that the tests need.
BENCHMARKS ?= peers speed history dashboard commands
bench:
	$(PYTHON) -m venv .peers/ours
	.peers/ours/bin/pip install --quiet --disable-pip-version-check '.[dashboard]' pytest-xdist
	for name in $(BENCHMARKS); do .peers/ours/bin/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-plugin: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/has-tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
	touch $@ .venv/has-plugin
