# Checks that `make test` leaves out.
.PHONY: fuzz test-race vulncheck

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

# Where goroutines meet. The detector needs cgo, and so a C compiler.
RACE_PACKAGES := ./internal/runner/... ./internal/llm ./internal/hub ./internal/share ./internal/executor ./internal/sampler \
                 ./internal/hostmem ./internal/features ./internal/report ./stages/source ./stages/exec
test-race:
	CGO_ENABLED=1 go test -race -vet=off $(RACE_PACKAGES)

# The tool tells when its database was updated only if it can reach it.
VULNCHECK := go run golang.org/x/vuln/cmd/govulncheck@v1.11.0
vulncheck:
	@about=$$($(VULNCHECK) -version) && case "$$about" in \
		*'DB updated'*) $(VULNCHECK) ./... ;; \
		*) echo "vulncheck: SKIPPED, since its database cannot be reached" ;; \
	esac
