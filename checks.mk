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
