PYTHON ?= python3
# The newest CUDA that the NVIDIA driver supports, or nothing where there is no driver.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\).*/\1/p')
GPU_EXTRA := $(if $(filter-out 9 10 11,$(CUDA)),$(if $(filter 12,$(CUDA)),cuda12,cuda13))

.PHONY: demo test test-lowest test-rapids lint benchmark gpu-report docs

demo: .venv-demo/ready
	.venv-demo/bin/python -m experiments.demo

test: .venv/ready
	.venv/bin/pytest -q -n auto --maxprocesses 4

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

benchmark: .venv/ready
	.venv/bin/python -m experiments.benchmark

# Installs nothing, so it needs no network. It uses the tests' environment if there is one.
gpu-report:
	$(if $(wildcard .venv/ready),.venv/bin/python,$(PYTHON)) -m experiments.gpu_report $(OUT)

docs: .venv/ready
	.venv/bin/sphinx-build -q -W --keep-going docs docs/_build

# The oldest versions that pyproject.toml allows. Some have wheels only up to Python 3.12.
test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest -q

# Installs RAPIDS (4 GB), but needs no GPU.
test-rapids: .venv-rapids/ready
	.venv-rapids/bin/pytest -q -m rapids

.venv-demo/ready: EXTRAS = $(GPU_EXTRA)
.venv/ready: EXTRAS = test,$(or $(GPU_EXTRA),test-cuda)
.venv-lowest/ready: EXTRAS = test,test-cuda
.venv-lowest/ready: RESOLUTION = --resolution lowest-direct
.venv-rapids/ready: EXTRAS = test,$(or $(GPU_EXTRA),cuda13)

%/ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet uv
	$*/bin/uv pip install --quiet --compile-bytecode --python $*/bin/python $(RESOLUTION) \
		--editable ".$(if $(EXTRAS),[$(EXTRAS)])"
	touch $@
