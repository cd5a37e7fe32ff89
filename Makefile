# Each target sets up what it needs, in a virtual environment inside this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint bench

demo: .venv/.product
	@mkdir -p demo
	$(BIN)/fitline sample --out demo/houses.csv
	$(BIN)/fitline descend demo/houses.csv "price ~ size" --plot demo/descent.png
	$(BIN)/fitline cost demo/houses.csv "price ~ size" --plot demo/cost.png
	$(BIN)/fitline lab demo/houses.csv --out demo/lab.html
	$(BIN)/fitline fit demo/houses.csv --plot demo/fit.png --report demo/report.html
	@echo "Open demo/report.html and demo/lab.html. The pictures are beside them."

test: .venv/.tools
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

# The core, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/.tools
	.venv-lowest/bin/pytest -q tests/native tests/summary/test_kernel.py tests/solve/test_repeated.py \
		tests/solve/test_penalties.py tests/inference/test_against_r.py tests/sources/test_cells.py \
		tests/sources/test_text.py tests/cli/test_commands.py

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench SUITES="arrays files"` runs only those.
bench: .venv-bench/.peers .venv-bench/.fixest
	.venv-bench/bin/python benchmarks/run.py $(SUITES)

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install -q -e ".[dev]"
	@touch $@

.venv-lowest/.tools: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) scripts/lowest_versions.py > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install -q -e . -r .venv-lowest/pins.txt hypothesis pandas pytest
	@touch $@

# Without micromamba the benchmark uses any R on the path, or says that fixest is missing.
.venv-bench/.fixest: .venv-bench/.peers
	-micromamba create -q -y -p $(CURDIR)/.venv-bench/r -c conda-forge r-fixest && touch $@

.venv-bench/.peers: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -e ".[sklearn,dask]" -r benchmarks/requirements.txt
	.venv-bench/bin/pip install -q --upgrade --target .venv-bench/polars-1 "polars<2"
	@touch $@
