# The GPU build and its tests; see docs/gpu.md. Include this from the repository's root.

CUDA_DIR   := kernels/cuda
CUDA_TOOLS := .tools/cuda
CUDA_BUILD := .tools/cuda-build

# The folder of a CUDA 12 cuda.h. gorgonia.org/cu does not compile against CUDA 13's.
CUDA_INCLUDE ?= $(patsubst %/cuda.h,%,$(firstword $(shell grep -ls 'define CUDA_VERSION 12' \
	$(CURDIR)/$(CUDA_TOOLS)/targets/*/include/cuda.h $(CUDA_HOME)/include/cuda.h /usr/local/cuda*/include/cuda.h \
	/usr/include/cuda.h $(VIRTUAL_ENV)/lib/python*/site-packages/nvidia/cuda_runtime/include/cuda.h)))

# What the go command, or a linter, needs for the cuda tag. The empty libcuda.so comes
# before any real one, so that a binary built beside a GPU also starts without one.
CUDA_ENV = CGO_ENABLED=1 CGO_CFLAGS="-O2 -g -Wno-deprecated-declarations -I$(CUDA_INCLUDE)" \
	CGO_LDFLAGS="-L$(CURDIR)/$(CUDA_DIR)/internal/driver/link"

CUDA_KERNELS := $(basename $(notdir $(wildcard $(CUDA_DIR)/src/*.cu)))
CUDA_HEADERS := $(wildcard $(CUDA_DIR)/src/*.cuh)

.PHONY: cuda cuda-headers gpu-check gpu-check-rehearsal lint-cuda ptx ptx-check test-cuda

cuda: cuda-headers
	$(CUDA_ENV) go build -tags cuda -o bin/pf ./cmd/pf

cuda-headers:
	@test -f "$(CUDA_INCLUDE)/cuda.h" || { \
		echo "The GPU build needs CUDA 12's headers. Do one of these:"; \
		echo "  $(CUDA_DIR)/toolchain.sh headers      (needs micromamba)"; \
		echo "  pip install nvidia-cuda-runtime-cu12   (in an active virtual environment)"; \
		echo "  make cuda CUDA_INCLUDE=<the folder of cuda.h>"; \
		exit 1; } >&2

lint-cuda: cuda-headers
	$(CUDA_ENV) golangci-lint run --build-tags cuda ./$(CUDA_DIR)/... $(CUDA_USERS)

# PTX

CUDA_FRESH_PTX := $(CUDA_KERNELS:%=$(CUDA_BUILD)/ptx/%.ptx)
NVCC := $(CUDA_TOOLS)/bin/nvcc

$(NVCC):
	@echo "Compiling the kernels needs the pinned toolchain: run $(CUDA_DIR)/toolchain.sh" >&2; exit 1

# ptxas refuses what a driver would, and any kernel that needs local memory.
$(CUDA_BUILD)/ptx/%.ptx: $(CUDA_DIR)/src/%.cu $(CUDA_HEADERS) $(CUDA_DIR)/cuda.mk | $(NVCC)
	@mkdir -p $(@D)
	$(CURDIR)/$(NVCC) -ccbin $(CURDIR)/$(CUDA_TOOLS)/bin/x86_64-conda-linux-gnu-g++ -std=c++17 -arch=compute_80 -ptx \
		-Werror all-warnings -I$(CUDA_DIR)/src $< -o $@.new
	for arch in 80 86 90; do \
		$(CUDA_TOOLS)/bin/ptxas -arch=sm_$$arch -Werror -warn-spills -warn-lmem-usage $@.new -o /dev/null || exit; \
	done
	mv $@.new $@

ptx: $(CUDA_FRESH_PTX)
	rm -f $(CUDA_DIR)/ptx/*.ptx
	cp $^ $(CUDA_DIR)/ptx

ptx-check: $(CUDA_FRESH_PTX)
	@test "$$(cat $(sort $^) | cksum)" = "$$(cat $(sort $(wildcard $(CUDA_DIR)/ptx/*.ptx)) | cksum)" || \
		{ echo "The committed PTX does not match its sources: run make ptx" >&2; exit 1; }

# The stand-in

STANDIN         := $(CUDA_BUILD)/standin
STANDIN_HEADERS := $(wildcard $(CUDA_DIR)/standin/*.h $(CUDA_DIR)/standin/*.cuh) $(CUDA_DIR)/cuda.mk
STANDIN_CXX      = g++ -std=c++20 -fPIC -fno-strict-aliasing -Wall -Werror -Wno-unknown-pragmas \
	-I$(CUDA_DIR)/standin -isystem $(CUDA_INCLUDE)
STANDIN_OBJECTS := $(CUDA_KERNELS:%=$(STANDIN)/%.cu.o) \
	$(patsubst $(CUDA_DIR)/standin/%,$(STANDIN)/%.o,$(wildcard $(CUDA_DIR)/standin/*.cpp))

$(STANDIN)/%.cpp.o: $(CUDA_DIR)/standin/%.cpp $(STANDIN_HEADERS) | cuda-headers
	@mkdir -p $(@D)
	$(STANDIN_CXX) -O3 -fno-semantic-interposition -c $< -o $@

# The sanitisers only insert calls, which standin/memory.cpp answers.
$(STANDIN)/%.cu.o: $(CUDA_DIR)/src/%.cu $(CUDA_DIR)/ptx/%.ptx $(CUDA_HEADERS) $(STANDIN_HEADERS) | cuda-headers
	@mkdir -p $(@D)
	sed -n 's/^.visible .entry \(.*\)($$/STANDIN_KERNEL(\1)/p' $(CUDA_DIR)/ptx/$*.ptx | \
		$(STANDIN_CXX) -O2 -fno-exceptions -fvisibility=hidden -fsanitize=thread,alignment \
		--param tsan-instrument-func-entry-exit=0 -include $< -x c++ -c - -o $@

$(STANDIN)/libcuda.so.1: $(STANDIN_OBJECTS)
	g++ -shared -Wl,-Bsymbolic,--no-undefined $^ -o $@
	ln -sf libcuda.so.1 $(STANDIN)/libcublas.so.12

# The packages above the backend, whose tests of it have names that start with TestGPU.
CUDA_USERS := ./internal/encoder ./internal/train ./cmd/pf

# Go's cache of results cannot see the stand-in change.
test-cuda: $(STANDIN)/libcuda.so.1
	$(CUDA_ENV) LD_LIBRARY_PATH=$(CURDIR)/$(STANDIN) go test -tags cuda -count=1 ./$(CUDA_DIR)/...
	$(CUDA_ENV) LD_LIBRARY_PATH=$(CURDIR)/$(STANDIN) go test -tags cuda -count=1 -run '^TestGPU' $(CUDA_USERS)

# The check for a real GPU

GPU_CHECK      := bin/gpu-check.tar.gz
GPU_CHECK_TREE := $(CUDA_BUILD)/gpu-check
GPU_CHECK_GO    = $(CUDA_ENV) GOFLAGS="-tags=cuda -ldflags=-s" go

# pf.test is most of the archive, and with gzip alone would take it past its limit.
gpu-check: cuda-headers
	rm -rf $(GPU_CHECK_TREE)
	mkdir -p $(GPU_CHECK_TREE)/bin $(dir $(GPU_CHECK))
	$(GPU_CHECK_GO) test -c -o $(GPU_CHECK_TREE)/bin/ ./$(CUDA_DIR) $(CUDA_USERS)
	$(GPU_CHECK_GO) build -o $(GPU_CHECK_TREE)/bin/ ./bench
	xz -T0 --x86 --lzma2=preset=3 $(GPU_CHECK_TREE)/bin/pf.test
	cp -R --parents internal/model/testdata internal/encoder/testdata $(GPU_CHECK_TREE)
	cp -R cmd/pf/testdata bench/check.sh $(GPU_CHECK_TREE)
	tar -czf $(GPU_CHECK) -C $(CUDA_BUILD) gpu-check
	@test $$(wc -c <$(GPU_CHECK)) -lt 40000000 || { echo "$(GPU_CHECK) has outgrown 40 MB" >&2; exit 1; }
	@echo "On the GPU's machine: tar -xzf $(notdir $(GPU_CHECK)) && gpu-check/check.sh"

# Runs the archive as it will run there, away from this checkout. PYTHON names the peer's interpreter.
gpu-check-rehearsal: gpu-check $(STANDIN)/libcuda.so.1
	away=$$(mktemp -d) && trap 'rm -rf "$$away"' EXIT && tar -xzf $(GPU_CHECK) -C "$$away" && \
		LD_LIBRARY_PATH=$(CURDIR)/$(STANDIN) "$$away/gpu-check/check.sh" rehearsal
