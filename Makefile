# Every target sets up what it needs: the environment, CmdStan, a compiler and the models.
PYTHON ?= python3
STUDY ?= quick
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
RUN := $(BIN)/python -m
READY := .venv/.ready

.PHONY: help setup test lint wheel experiments samplers benchmark sbc verdicts sparse calibration lock

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 14

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(RUN) pip install --constraint requirements.lock --editable ".[dev]"
	touch $@

setup: $(READY) ## Make the environment, fetch CmdStan and build the models
	$(RUN) occstan setup

test: setup ## Run the tests; ARGS goes to pytest
	$(RUN) pytest $(ARGS)

lint: $(READY) ## Check style, types and the direction of imports
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(BIN)/lint-imports

wheel: $(READY) ## Build a wheel that carries the models, into dist/
	HATCH_BUILD_HOOKS_ENABLE=true $(RUN) uv build --wheel \
		--build-constraints requirements.lock $(ARGS)

experiments: setup ## Run experiments/quick.toml, or STUDY=paper, into runs/
	$(RUN) occstan study experiments/$(STUDY).toml --out runs/$(STUDY) $(ARGS)

samplers: setup ## Compare Stan with JAGS on three simulated surveys
	$(RUN) experiments.samplers $(ARGS)

benchmark: setup ## Time occstan beside NumPyro, JAGS, plain Stan and spOccupancy
	$(RUN) pip install --quiet --constraint requirements.lock --editable ".[benchmark]"
	$(RUN) experiments.benchmark $(ARGS)

sbc: setup ## Run simulation-based calibration, with and without random effects
	$(RUN) experiments.sbc $(ARGS)

verdicts: setup ## Score the report's sentences against known truth
	$(RUN) experiments.verdicts $(ARGS)

sparse: setup ## Check fits of the sparsest surveys against exact answers
	$(RUN) experiments.sparse $(ARGS)

calibration: setup ## Set the risks that --calibrate states beside the real ones
	$(RUN) experiments.calibration $(ARGS)

lock: $(READY) ## Pin the newest dependencies in requirements.lock
	$(RUN) uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--upgrade --no-header --no-annotate --quiet --output-file requirements.lock
