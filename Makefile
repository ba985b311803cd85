# Any Python that can install uv. The environment gets the one in .python-version.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
OPENMP := $(VENV)/openmp
TOOLS := .uv
UV := $(TOOLS)/bin/python -m uv --quiet
NEW_VENV := $(UV) venv --clear --seed "$(CURDIR)/$(VENV)"
PYTEST := OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
export UV_SYSTEM_CERTS ?= true
export LD_LIBRARY_PATH := $(CURDIR)/$(OPENMP)$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))

.PHONY: run test test-slow bytecode lint types bench

run: $(READY)
	$(BIN)/splitproof ui $(ARGS)

test: bytecode
	$(PYTEST) $(ARGS)

test-slow: bytecode
	$(PYTEST) --slow -m slow $(ARGS)

# Tests start many processes. Under PYTHONDONTWRITEBYTECODE each would compile the source again.
bytecode: $(READY)
	$(BIN)/python -m compileall -q core cache pages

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

# Python starts in /, as pyenv refuses to start any here unless it has the one in .python-version.
$(TOOLS)/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/$(TOOLS)"
	$(TOOLS)/bin/python -m pip install --quiet --disable-pip-version-check uv==0.14.0

# Where uv can neither find nor download that Python, a newer one runs all but the deep models.
$(VENV)/pyvenv.cfg: .python-version | $(TOOLS)/bin/uv
	$(NEW_VENV) 2>/dev/null || $(NEW_VENV) --directory / --python "$$(cat $<)" || \
		$(NEW_VENV) --directory / --python ">=$$(cat $<)"

# LightGBM needs an OpenMP library. Where Linux has none, it borrows scikit-learn's.
$(READY): $(VENV)/pyvenv.cfg requirements.txt pyproject.toml | $(TOOLS)/bin/uv
	$(UV) pip install --python $(VENV) --compile-bytecode -r requirements.txt
	$(BIN)/python -c 'import lightgbm' 2>/dev/null || { mkdir -p $(OPENMP) && ln -sf \
		"$(CURDIR)"/$(VENV)/lib/python*/site-packages/scikit_learn.libs/libgomp* $(OPENMP)/libgomp.so.1; }
	touch $@
