# Every target sets up .venv first. It needs only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin
# Trials spend much of their time waiting, so two tests share even a small machine well.
AT_ONCE ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
CONTRACT ?= tests/engines -m engine -k "not [local and not -local]"

.PHONY: demo test test-fast lint engines gpu cases releases benchmarks recordings examples locks schema

demo: .venv/.user ## Run cache_s3 on TensorFlow 2.8 and write issue.md
	$(BIN)/reprokit run cases/cache_s3 --tf 2.8 --variant reported --variant no-cache
	$(BIN)/reprokit report > issue.md
	@echo "Wrote issue.md"

test: .venv/.developer ## All tests; those that this machine cannot run are listed as skipped
	$(BIN)/pytest $(AT_ONCE)

test-fast: .venv/.developer ## The tests that need no engine
	$(BIN)/pytest $(AT_ONCE) -m "not engine"

lint: .venv/.developer
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

engines: .venv/.developer ## As root: the engine contract on Docker 28 and on Podman; ONLY=podman picks one
	status=0; for engine in $(or $(ONLY),docker podman); do \
	    REPROKIT_ENGINE=auto scripts/with-engine.sh $$engine $(BIN)/pytest $(AT_ONCE) $(CONTRACT) || status=1; \
	done; exit $$status

gpu: .venv/.user ## What needs no card: each TensorFlow's GPU wheel; BUILD="1.15 2.11" builds and tries those
	$(BIN)/python scripts/gpu.py $(BUILD)

cases: .venv/.user ## Check every bundled case and rewrite its report under docs/reports/
	$(BIN)/python scripts/cases.py

releases: .venv/.user ## Build and try every TensorFlow minor release
	$(BIN)/python scripts/releases.py

benchmarks: .venv/.developer ## Every figure that the docs quote; ONLY="build overhead" picks some
	$(BIN)/python benchmarks/all.py $(ONLY)

recordings: .venv/.developer ## Run the programs whose recordings the tests judge; ONLY="backlog small_leak" picks some
	$(BIN)/python -m tests.support.recordings $(ONLY)

examples: .venv/.developer ## Write the tests' expected wording again
	REPROKIT_WRITE_EXAMPLES=1 $(BIN)/pytest -q tests/examples

locks: .venv/.user ## Resolve the shipped locks again
	$(BIN)/python scripts/locks.py

schema: .venv/.user
	$(BIN)/python -c "from reprokit.cases.scaffold import case_schema; print(case_schema(), end='')" > docs/case.schema.json

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("reprokit needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.user: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --editable .
	@touch $@

.venv/.developer: .venv/.user
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --group dev
	@touch $@
