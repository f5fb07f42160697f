PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench proto docs

demo: .venv/.base
	$(BIN)/evadebench run head-on --picture demo.png --force

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/.peers
	$(BIN)/python -m benchmarks $(ARGS)

proto: .venv/.dev
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=proto --pyi_out=proto proto/*/*.proto
	$(BIN)/python -m grpc_tools.protoc -Iconfigs --python_out=configs --pyi_out=configs configs/*/*.proto

docs: .venv/.dev
	$(BIN)/python -m evadebench_configs.reference > docs/scenario-reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.peers: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
