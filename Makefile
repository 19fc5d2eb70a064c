# A Python with oracle/requirements.txt, for the slow tests, the linters and the benchmark's peer.
VENV   := $(CURDIR)/.tools/venv
export PYTHON ?= $(VENV)/bin/python

.PHONY: build run test test-slow lint bench python

build:
	CGO_ENABLED=0 go build -o bin/pf ./cmd/pf

run: build
	bin/pf run pipelines/full.hcl

# Needs no Python, model or GPU.
test:
	CGO_ENABLED=0 go test ./...

# Downloads a real model, trains it, and compares with the Python stack.
test-slow: python
	CGO_ENABLED=0 PF_PYTHON=$(PYTHON) go test -tags slow -p 1 -timeout 60m ./...

lint: python
	golangci-lint run --build-tags slow
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

bench: python
	CGO_ENABLED=0 go run ./bench -python $(PYTHON)

python: $(if $(filter $(VENV)/%,$(PYTHON)),$(VENV)/installed)

$(VENV)/installed: oracle/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet uv
	$(VENV)/bin/uv pip install --quiet --python $(PYTHON) -r $<
	touch $@

include kernels/cuda/cuda.mk
include checks.mk
