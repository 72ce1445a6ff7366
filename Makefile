# make run [SOURCE=rtsp://…|clip.mp4]   serve; with no SOURCE, simulated cameras
# make test                             lint, type-check, test
# make install                          only set up .venv

PYTHON ?= python3
BIN := .venv/bin

# The recipe reads it from the environment, so that a password is neither expanded nor echoed.
override SOURCE := $(value SOURCE)
export SOURCE

.PHONY: install run test benchmark

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

run: install
	@exec $(BIN)/dave serve "$${SOURCE:---demo}"

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest

# The peer is AGPL, so it gets an environment of its own.
.venv-peer/installed: benchmarks/peer/requirements.txt
	test -x .venv-peer/bin/python || $(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --requirement $<
	touch $@

benchmark: install .venv-peer/installed
	$(BIN)/python -m benchmarks.speed "$${SOURCE:?name a 1080p clip, as in make benchmark SOURCE=clip.mp4}"
