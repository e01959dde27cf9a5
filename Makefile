# `make run` and `make test` set up .venv when it is missing or out of date.
PYTHON ?= python3
TEMPLATE ?= forecast
OUT ?= out

BIN := .venv/bin
READY := .venv/.ready

# Paths reach the commands through the environment, so spaces, quotes and dollars in them stay text.
override DATA := $(value DATA)
override OUT := $(value OUT)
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

# JupyterLab is rooted here, since the lessons link to docs/.
lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir . notebooks/00_tour.ipynb

course student: $(READY)
	@$(BIN)/python docs/build_course.py $@

$(READY): pyproject.toml .ci/constraints.txt
	@echo "Setting up .venv, which takes a few minutes the first time."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint .ci/constraints.txt --editable ".[dev]"
	touch $@
