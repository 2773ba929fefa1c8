# Every target sets up .venv first. docs/running.md and docs/reproduce.md describe the variables.
# Left empty, a supported Python is found or fetched.
PYTHON ?=
BIN := .venv/bin
INSTALLED := .venv/.installed
MCNN := $(BIN)/mcnn

# The sweep. Lists are comma-separated; an empty variable leaves the config's default.
DATASETS ?=
MODELS ?=
SEEDS ?=
RESAMPLES ?=
SEARCH ?=
LAUNCHER ?=
OUT ?= results/reproduced
REFERENCE := results/reference
# One store for `make run` and `make reproduce`, so that `make ui` shows both.
STORE ?= outputs/mlflow
PORT ?= 5000
# Further arguments for the target's command.
ARGS ?=

quote = '$(subst ','\'',$(1))'
setting = $(if $(2),$(call quote,$(1)=$(2)))

.PHONY: run venv install test lint test-gpu reproduce reproduce-plus report archive ui benchmark benchmark-gpu lock

run: $(INSTALLED)
	$(BIN)/python run.py dataset=Adiac $(call setting,tracking.store,$(STORE)) $(ARGS)

install: $(INSTALLED)

venv:
	@sh scripts/make_venv.sh $(call quote,$(PYTHON))

# The stamp is inside .venv, so a .venv that was just replaced is installed again.
$(INSTALLED): venv
	@cat requirements.lock pyproject.toml | cmp -s - $@ || { \
		echo "Installing into .venv" && \
		$(BIN)/python -m pip install --quiet --requirement requirements.lock && \
		$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable . && \
		echo "Compiling the kernels" && $(BIN)/python -m scripts.compile_kernels && \
		cat requirements.lock pyproject.toml > $@; }

# One thread a process, since pytest starts a process a core.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-gpu: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -m gpu --numprocesses auto --maxprocesses 4 $(ARGS)

reproduce: $(INSTALLED)
	$(strip $(MCNN) reproduce --out $(call quote,$(OUT)) \
		$(if $(wildcard $(REFERENCE)/runs),--reference $(REFERENCE)/runs) \
		$(call setting,dataset,$(DATASETS)) $(call setting,model,$(MODELS)) \
		$(call setting,seed,$(SEEDS)) $(call setting,search,$(SEARCH)) \
		$(call setting,resample,$(RESAMPLES)) \
		$(call setting,hydra/launcher,$(LAUNCHER)) $(call setting,tracking.store,$(STORE))) $(ARGS)

reproduce-plus: OUT = results/reproduced-plus
reproduce-plus: $(INSTALLED)
	$(strip $(MCNN) reproduce experiment=plus --out $(call quote,$(OUT)) \
		$(call setting,dataset,$(DATASETS)) $(call setting,model,$(MODELS)) \
		$(call setting,seed,$(SEEDS)) $(call setting,resample,$(RESAMPLES)) \
		$(call setting,hydra/launcher,$(LAUNCHER)) $(call setting,tracking.store,$(STORE))) $(ARGS)

report: $(INSTALLED)
	$(MCNN) report $(REFERENCE)/runs --out $(REFERENCE) $(ARGS)

archive: $(INSTALLED)
	$(MCNN) archive $(call quote,$(OUT)/runs) --out $(REFERENCE)/runs --pack

ui: $(INSTALLED)
	$(MCNN) ui --store $(call quote,$(STORE)) --port $(PORT)

benchmark: $(INSTALLED)
	$(BIN)/python -m scripts.benchmark $(ARGS)

benchmark-gpu: $(INSTALLED)
	$(BIN)/python -m scripts.benchmark --device cuda --parts network search inception \
		--lengths 90 230 610 1300 --compile none $(ARGS)

# Pins what .venv holds. Without its local suffix ("+cpu"), pip takes the torch build it can find.
lock:
	{ echo "# Written by 'make lock' on Python 3.11. pip adds what torch needs for a GPU."; \
	  $(BIN)/python -m pip freeze --all --exclude-editable --exclude pip | sed 's/+.*//; s/^triton==.*/&; sys_platform == "linux"/'; \
	} > requirements.lock
