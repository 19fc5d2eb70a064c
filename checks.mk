# Checks that `make test` leaves out.
.PHONY: fuzz test-arm64 test-race vulncheck

# Searches from each fuzz target's seeds in turn. Go saves what fails under testdata/fuzz,
# where it is a test from then on. FUZZ picks targets by name.
FUZZ     ?= Fuzz
FUZZTIME ?= 20s
fuzz:
	@grep -rHo --include=fuzz_test.go '^func $(FUZZ)[A-Za-z]*' internal reasoning stages | sed 's|/fuzz_test.go:func||' | \
	while read -r package target; do \
		echo "$$package $$target"; \
		CGO_ENABLED=0 go test ./$$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $(FUZZFLAGS) || exit; \
	done

# The kernels' conformance and the tiny models' parity on NEON, emulated as the oldest arm64.
# PF_CPU makes a test fail on any other instruction set. On Arm itself, set QEMU to nothing.
QEMU ?= qemu-aarch64 -cpu cortex-a53
test-arm64:
	CGO_ENABLED=0 GOARCH=arm64 PF_CPU=neon go test -vet=off -exec '$(QEMU)' \
		-run 'NEON|Conformance/neon|Tiles|PackedWeights|LogitsMatch|GradientsMatch//neon|AgreeToTheBit/llama|TowersAgree' \
		./kernels/cpu $(addprefix ./internal/,model train encoder)

# The packages and tests where goroutines meet. The detector needs a C compiler, and
# would wait a second at the end of each pf that a script starts.
RACE := CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -vet=off
test-race:
	$(RACE) $(addprefix ./internal/,runner/... llm hub share executor parallel sampler features hostmem bertscore report review) ./stages/exec ./stages/source
	$(RACE) ./kernels/cpu ./cmd/pf -run 'Pool|Thread|Panic|Review|ModelTeacher|AnotherTeam|KilledRunsBatch|LLMAnswers|OneToACard'
	$(RACE) ./cmd/pf -run 'Scripts/^(full|images|score|eval|exec|export|interrupt)$$'

# The tool tells when its database was updated only if it can reach it.
VULNCHECK := go run golang.org/x/vuln/cmd/govulncheck@v1.11.0
vulncheck:
	@about=$$($(VULNCHECK) -version) && case "$$about" in \
		*'DB updated'*) $(VULNCHECK) ./... ;; \
		*) echo "vulncheck: SKIPPED, since its database cannot be reached" ;; \
	esac
