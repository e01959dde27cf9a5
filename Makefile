# `make run` and `make test` set up .venv when it is missing or out of date.
PYTHON ?= python3
TEMPLATE ?= forecast
OUT ?= out

BIN := .venv/bin
READY := .venv/.ready

# Paths reach the commands through the environment, so spaces and quotes in them stay text.
export TEMPLATE DATA OUT

.PHONY: run test check lab course student

run: $(READY)
	@$(BIN)/python -m rbfpde_lib.show.report "$$TEMPLATE" --data "$$DATA" --out "$$OUT" $(PARAMETERS)

# One thread a worker: the tests are many and small.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/jupyter lab notebooks

course student: $(READY)
	@$(BIN)/python docs/build_course.py $@

$(READY): pyproject.toml .ci/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint .ci/constraints.txt --editable ".[dev]"
	touch $@
