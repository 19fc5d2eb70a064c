# A Python with oracle/requirements.txt, for the slow tests, the linters and the benchmark's peer.
# Targets are relative paths, since make cannot take a space in one.
VENV := .tools/venv
export PYTHON ?= $(CURDIR)/$(VENV)/bin/python
# Nothing is installed in any other.
ours = $(if $(filter $(CURDIR)/$(VENV)/%,$(PYTHON)),$1)

# The last tag, if there is one, and the commit.
VERSION   ?= $(shell git describe --tags --long --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
PREFIX    ?= $(HOME)/.local
# Not from the environment, where conda sets it.
BUILD     := build

.PHONY: build install uninstall dist run reference test test-slow lint bench python

build:
	CGO_ENABLED=0 go build -ldflags '-X main.release=$(VERSION)' -o bin/pf ./cmd/pf

# make leaves a ~ as it is, and so do the shell's quotes.
prefix   := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
bin_dir  := $(DESTDIR)$(prefix)/bin
bash_dir := $(DESTDIR)$(prefix)/share/bash-completion/completions
zsh_dir  := $(DESTDIR)$(prefix)/share/zsh/site-functions
fish_dir := $(DESTDIR)$(prefix)/share/fish/vendor_completions.d

install: $(BUILD)
	mkdir -p "$(bin_dir)" "$(bash_dir)" "$(zsh_dir)" "$(fish_dir)"
	install -m 755 bin/pf "$(bin_dir)/pf"
	bin/pf completion bash >"$(bash_dir)/pf"
	bin/pf completion zsh >"$(zsh_dir)/_pf"
	bin/pf completion fish >"$(fish_dir)/pf.fish"
	@[ -n "$(DESTDIR)" ] || [ "$$(command -v pf)" -ef "$(bin_dir)/pf" ] || \
		echo 'pf is installed, but your PATH does not lead to it. Add to your profile: export PATH="$(bin_dir):$$PATH"'

uninstall:
	rm -f "$(bin_dir)/pf" "$(bash_dir)/pf" "$(zsh_dir)/_pf" "$(fish_dir)/pf.fish"

dist:
	CGO_ENABLED=0 go run ./cmd/dist -release '$(VERSION)' $(PLATFORMS)

run: build
	bin/pf run pipelines/full.hcl

# Writes docs/reference.md from the code.
reference:
	CGO_ENABLED=0 go test ./cmd/pf -run TheReferenceIsCurrent -rewrite

# Needs no Python, model or GPU.
test:
	CGO_ENABLED=0 go test ./...

# Downloads a real model, trains it, and compares with the Python stack. It leaves out what `make test` runs.
slow_files = $(shell grep -rl --include='*_test.go' '^//go:build slow' bench cmd internal kernels reasoning stages)
slow_tests = $(shell grep -ho '^func Test[A-Za-z0-9_]*' $(slow_files) | cut -c6- | paste -s -d '|' -)
test-slow: python
	CGO_ENABLED=0 PF_PYTHON=$(PYTHON) go test -tags slow -p 2 -timeout 60m -run '^($(slow_tests))$$' $(sort $(dir $(slow_files:%=./%)))

lint: python
	CGO_ENABLED=0 golangci-lint run --build-tags slow
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

# The engine beside its peers, in about 25 minutes on 2 cores. ARGS selects, as in ARGS='-suite cpu -only GRPO'.
bench: build $(call ours,$(VENV)/peers-installed)
	CGO_ENABLED=0 go run ./bench -pf bin/pf -peers all -suite cpu,shapes,avx2,run $(ARGS)

# The benchmark in a folder of bench/, as in make bench-teacher.
bench-%: python
	CGO_ENABLED=0 go run ./bench/$* $(ARGS)

python: $(call ours,$(VENV)/installed)

$(VENV)/installed: oracle/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet uv
	$(VENV)/bin/uv pip install --quiet --python $(PYTHON) -r $<
	touch $@

# This compiles llama.cpp for this CPU, which takes a C++ compiler and some minutes.
$(VENV)/peers-installed: bench/requirements.txt $(VENV)/installed
	CMAKE_ARGS='-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF -DLLAMA_BUILD_COMMON=OFF -DLLAMA_OPENSSL=OFF' \
		$(VENV)/bin/uv pip install --quiet --python $(PYTHON) -r $<
	touch $@

include kernels/cuda/cuda.mk
include checks.mk
