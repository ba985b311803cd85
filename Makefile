PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
OPENMP := $(VENV)/openmp
export LD_LIBRARY_PATH := $(CURDIR)/$(OPENMP)$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))

.PHONY: run test lint types bench

run: $(READY)
	$(BIN)/splitproof ui $(ARGS)

test: $(READY)
	$(BIN)/python -m compileall -q core cache pages
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

# The checkout is the package `splitproof`, so mypy needs a link of that name.
types: $(READY)
	mkdir -p $(VENV)/typing
	ln -sfn "$(CURDIR)" $(VENV)/typing/splitproof
	cd $(VENV)/typing && ../bin/mypy --config-file splitproof/pyproject.toml \
		-p splitproof.core -p splitproof.cache -p splitproof.pages -m splitproof.app

bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ARGS)

# LightGBM needs an OpenMP library. Where Linux has none, it borrows scikit-learn's.
$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -c 'import lightgbm' 2>/dev/null || { mkdir -p $(OPENMP) && ln -sf \
		"$(CURDIR)"/$(VENV)/lib/python*/site-packages/scikit_learn.libs/libgomp* $(OPENMP)/libgomp.so.1; }
	touch $@
