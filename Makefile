PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# Installs skip compiling TensorFlow, so each process relies on the bytecode that the first caches.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: headlines demo test test-system lint docs test-tf220 test-install lock

headlines: $(VENV)/.demo
	$(BIN)/shaped-tf predict --input=docs/example.jsonl

demo: $(VENV)/.demo
	$(BIN)/python -m shaped_tf.demo --output_dir=runs/demo --export_dir=saved_models/demo

test: $(VENV)/.dev
	$(PYTEST) -m "not system"

test-system: $(VENV)/.dev
	$(PYTEST) -m system

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rewrites the references and the API's keyword types from the code.
docs: $(VENV)/.dev
	$(BIN)/python docs/generate.py

# Exports with this TensorFlow, and runs every signature under 2.20.
test-tf220: $(VENV)/.dev .venv-tf220/.installed
	SHAPED_TF_LOADER_PYTHON=$(abspath .venv-tf220/bin/python) \
		$(BIN)/pytest -s tests/serving/test_export.py -k standalone

# Installs the last commit as a wheel and from a git URL, and runs the demo with each.
test-install:
	PYTHON=$(PYTHON) .ci/check-install

# Pins the newest versions that setup.py allows.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/pip install --quiet --no-compile --editable ".[dev]"
	.venv-lock/bin/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
		>.venv-lock/pins
	mv .venv-lock/pins requirements.lock
	rm -r .venv-lock

# Users get what setup.py allows, less the verifier's gigabytes. Developers and CI get what is pinned.
$(VENV)/.demo: PACKAGES = --editable ".[parquet,plots,segment,serve,tagging,xlsx]"
$(VENV)/.dev: PACKAGES = --requirement requirements.lock --editable ".[dev]"
$(VENV)/.dev: requirements.lock
$(VENV)/.demo $(VENV)/.dev: setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile $(PACKAGES)
	touch $@

.venv-tf220/.installed:
	$(PYTHON) -m venv .venv-tf220
	.venv-tf220/bin/pip install --quiet --no-compile "tensorflow==2.20.*" "tensorflow-text==2.20.*"
	touch $@
