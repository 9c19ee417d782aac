PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: test test-real test-lowest lint demo bench

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto

# Each script installs pinned outside tools into .tools/, and returns at once when they are there.
test-real: $(INSTALLED)
	for script in tests/real/install/*.sh; do bash "$$script" || exit; done
	$(BIN)/pytest -q -n 2 tests/real

# The tests again, with the lowest version that pyproject.toml allows of each dependency.
test-lowest: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .tools/lowest
	$(BIN)/uv pip install --quiet --python .tools/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .tools/lowest --editable '.[dev]'
	.tools/lowest/bin/pytest -q -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(INSTALLED)
	@PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh $(AGENT)

bench: $(INSTALLED)
	bash tests/real/install/hosts.sh
	bash tests/real/install/bubblewrap.sh
	$(BIN)/python -m benchmarks.speed

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
