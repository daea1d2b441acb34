PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
UNIT := --ignore tests/interop --ignore tests/native --ignore tests/vectors
# The accelerator is built outside the environment, so that only a command with this before it has it.
ACCELERATED := PYTHONPATH="$(CURDIR)/.interop/native"
export PATH := $(BIN):$(PATH)
# Without cached bytecode, each process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: generate verifier demo test test-interop test-native test-vectors lint bench fuzz mutate

demo: $(VENV)/.has-core
	rm -rf pfc-demo
	$(BIN)/pfc demo --dir pfc-demo
	cp pfc-demo/results.md results.md
	$(BIN)/pfc verify pfc-demo/ledger.jsonl --trust pfc-demo/trust.json

test: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto --dist worksteal $(UNIT) -m "not slow"

# Real servers, browsers and other implementations, and the tests that take longer.
test-interop: $(VENV)/.has-dev
	set -e; for script in tests/interop/setup-*.sh; do sh "$$script"; done
	$(BIN)/pytest -q -n auto --dist loadfile --timeout 900 tests/interop
	$(BIN)/pytest -q -n auto --dist worksteal $(UNIT) -m slow
	$(MAKE) test-native

# The accelerator's own tests, and those of the audit, the proof and the index once more, through it. It needs Rust.
test-native: $(VENV)/.has-test
	sh tests/interop/setup-native.sh
	cd native && cargo fmt --check && cargo clippy --release --locked --quiet -- --deny warnings
	$(ACCELERATED) $(BIN)/pytest -q -n auto --dist worksteal \
		tests/native tests/conformance tests/audit tests/zk tests/fuzz tests/ledger/test_rebuilding.py

# PFC_VECTORS names a folder of published test vectors.
test-vectors: $(VENV)/.has-test
	$(BIN)/pytest -q tests/vectors

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pfc
	$(BIN)/lint-imports

# Makes the conformance suite, the demo's faulty ledgers, the JSON Schemas, docs/rules.md and docs/commands.md.
generate: $(VENV)/.has-test
	$(BIN)/python -m tests.generate

# Builds pfc/verifier/verify.html and verify.mjs from verifier/. They are committed, so that users need no Node.
verifier:
	sh tests/interop/setup-verifier.sh
	PATH="$(CURDIR)/.interop/node/bin:$$PATH" node verifier/build.ts

bench: $(VENV)/.has-dev
	sh tests/interop/setup-native.sh
	set -e; for benchmark in benchmarks/[a-z]*.py; do \
		echo "== $$benchmark"; $(ACCELERATED) $(BIN)/python "$$benchmark"; \
	done

FUZZ_SECONDS ?= 60
fuzz: $(VENV)/.has-test
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m tests.fuzz --seconds $(FUZZ_SECONDS)
	$(BIN)/python -m tests.mcp.simulation --seconds $(FUZZ_SECONDS)
	sh tests/interop/setup-native.sh
	$(ACCELERATED) $(BIN)/python -m tests.fuzz --seconds $(FUZZ_SECONDS) \
		native-line native-json native-signature native-point zk-proof

# MUTANTS is the size of a seeded sample. Without it, every mutant is tried.
mutate: $(VENV)/.has-test
	$(BIN)/pip install --quiet mutmut==3.10.0
	$(BIN)/python -m tests.mutation $(MUTANTS)

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q pfc
	touch $@

$(VENV)/.has-%: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	touch $@
