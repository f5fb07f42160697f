PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
RELEASE := f6290eb

.PHONY: demo test lint floors bench proto docs

demo: .venv/.base
	$(BIN)/evadebench run head-on --picture demo.png --force

test: .venv/.dev .venv/.floors
	$(BIN)/python -m compileall -q bench configs modules proto  # once, not in each process
	$(MAKE) --jobs 2 lint floors
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The base install alone, at the lowest versions that pyproject.toml allows.
floors: .venv/.floors
	NUMBA_OPT=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv/floors/cache .venv/floors/bin/pytest tests/test_base_install.py

bench: .venv/.peers .venv/release
	$(BIN)/python -m benchmarks $(ARGS)

proto: .venv/.dev
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=proto --pyi_out=proto proto/*/*.proto
	$(BIN)/python -m grpc_tools.protoc -Iconfigs --python_out=configs --pyi_out=configs configs/*/*/*.proto

docs: .venv/.dev
	$(BIN)/python -m evadebench_decision.reference > docs/scenario-reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.peers: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# The last release, which some benchmarks are timed beside.
.venv/release: | $(BIN)/python
	git archive --output .venv/release.tar $(RELEASE)
	$(BIN)/python -m pip install --quiet --no-deps --target $@ .venv/release.tar

.venv/.floors: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear .venv/floors
	$(PYTHON) tests/floors.py > .venv/floors/floors.txt
	.venv/floors/bin/python -m pip install --quiet -r .venv/floors/floors.txt --editable . hypothesis psutil pytest
	touch $@
