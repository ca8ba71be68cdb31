PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PAGE := skipflow_tf/server/static/*.js tests/server/*.js
export DENO_NO_UPDATE_CHECK := 1

.PHONY: install demo test test-quick lint

install: $(VENV)/.installed

demo: install
	$(BIN)/python -m skipflow_tf.run --data=sample --prompt=1 --epochs=20 --output_dir=runs/demo
	$(BIN)/python -c "from skipflow_tf.data.sample import sample_table; print(sample_table().essay[0])" \
		> runs/demo/essay.txt
	$(BIN)/python -m skipflow_tf.score --model_dir=runs/demo/skipflow_tensor/prompt_1 \
		--input=runs/demo/essay.txt

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

test-quick: $(VENV)/.installed-test
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m "not slow"

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/deno lint --quiet $(PAGE)
	$(BIN)/deno fmt --quiet --check --line-width=120 $(PAGE)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.installed: setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed: make PYTHON=python3.11 ..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(PIP) --editable '.[test]'
	touch $@
