#!/usr/bin/env bash
# Checks and times pf on this machine's GPU. It runs from the archive of `make gpu-check`.
#
#   check.sh [rehearsal]   a rehearsal has tiny benchmarks, for the stand-in
#
# PYTHON names the peer's interpreter, LOGS the folder for check.log, and ONLY a
# pattern for the steps to run. The exit status is 1 if a step failed.
set -uo pipefail

readonly budget=465 grace=5 # seconds: for all the steps, and for one to stop when told
suite=${1:-gpu}
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${LOGS:=$here}" && log=$(cd "$LOGS" && pwd)/check.log && : >"$log" || exit
python=$(command -v "${PYTHON:-python3}")
[[ -z $python || $python == /* ]] || python=$PWD/$python
cd "$here" || exit

rows=($'step\tpf\tpeer\tspeed-up\ttarget\tresult')
failed=0

# row NAME RESULT
row() { rows+=("$1"$'\t-\t-\t-\t-\t'"$2"); }

# attempt NAME SECONDS COMMAND... leaves the command's output in step.out and step.err,
# and what became of it in $result. It fails if the step was not started.
attempt() {
	local name=$1 limit=$2 start=$SECONDS
	shift 2
	[[ $name =~ ${ONLY:-.} ]] || return
	((limit <= budget - SECONDS)) || limit=$((budget - SECONDS))
	if ((limit < grace)); then
		row "$name" "skipped: no time is left"
		return 1
	fi
	echo "== $name, at $SECONDS s" | tee -a "$log"
	timeout --kill-after=$grace "$limit" "$@" >step.out 2>step.err
	case $? in
	0) result="passed in $((SECONDS - start)) s" ;;
	124 | 137) result="FAILED: not done in $limit s" ;;
	*) result="FAILED: see check.log" ;;
	esac
	cat step.out step.err >>"$log"
	[[ $result == passed* ]] || cat step.out step.err | grep -Ev '^ *(=== [A-Z]|--- PASS)' | tail -n 12 | cut -c -200
	return 0
}

conclude() { [[ $result != FAILED* ]] || failed=1; }

# check NAME SECONDS COMMAND...
check() {
	attempt "$@" || return
	if grep -q 'Device not supported' step.out step.err; then
		result="skipped: the tool does not support this device"
	elif [[ $result == passed* ]] && ! grep -q '^--- PASS' step.out; then
		result="FAILED: no test ran"
	fi
	row "$1" "$result"
	conclude
}

# sanitize TOOL SECONDS TEST_FLAG... checks the suite with each tensor in an allocation of its own.
sanitize() {
	local name="compute-sanitizer $1" sanitizer
	if sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer); then
		check "$name" "$2" "$sanitizer" --tool "$1" --error-exitcode 1 --report-api-errors no --print-limit 10 \
			bin/cuda.test -test.v -test.run '^TestConformanceWithLittleRoom$' "${@:3}"
	elif [[ $name =~ ${ONLY:-.} ]]; then
		row "$name" "skipped: it is not installed"
	fi
}

# benchmark NAME SECONDS PEER keeps pf's figure even if the peer fails or is missing.
benchmark() {
	attempt "$1" "$2" env PYTHON="$python" bin/bench -rows -suite "$suite" -only "$1" -peers "$(grep -x "$3" peers.out)" || return
	if [[ -s step.out ]]; then rows+=("$(<step.out)"); else row "$1" "$result"; fi
	conclude
}

print_table() {
	printf '%s\n' "${rows[@]}" | LC_ALL=C awk -F '\t' '
		function width(text) { gsub(/[\200-\277]/, "", text); return length(text) }
		{ for (i = 1; i <= NF; i++) if (width(cell[NR, i] = $i) > widest[i]) widest[i] = width($i) }
		END {
			for (r = 1; r <= NR; r++) {
				for (i = 1; i < NF; i++) printf "%s%" widest[i] - width(cell[r, i]) + 2 "s", cell[r, i], ""
				print cell[r, NF]
			}
		}'
}

card=$(timeout 10 nvidia-smi --query-gpu=name,memory.total,driver_version --format=csv,noheader 2>/dev/null) ||
	card="an unknown device (nvidia-smi did not answer)"
[[ $suite == gpu ]] || card="REHEARSAL with miniature models. No figure below is a GPU's speed."

# pf finds the cuBLAS that came with PyTorch, and compiles its kernels only once.
prefix=$("$python" -c 'import sys; print(sys.prefix)' 2>/dev/null) && export VIRTUAL_ENV=${VIRTUAL_ENV:-$prefix}
export CUDA_CACHE_PATH=${CUDA_CACHE_PATH:-$here/cache}

# A first import is slow, so it runs beside the steps that time nothing. It lists the peers that are there.
timeout 150 "$python" -uc 'from transformers import Qwen2ForCausalLM; print("transformers")
import peft; from trl import GRPOTrainer, SFTTrainer; print("TRL")' >peers.out 2>>"$log" &
importing=$!

# The steps that matter least come last, where they get the time that is left.
check "conformance" 90 bin/cuda.test -test.v
check "parity with PyTorch and the CPU" 90 bin/train.test -test.v -test.run '^TestGPU'
check "towers and RoBERTa" 45 env -C internal/encoder ../../bin/encoder.test -test.v -test.run '^TestGPU'
if xz --decompress --keep --force bin/pf.test.xz 2>>"$log"; then
	check "sft, grpo and predict" 45 bin/pf.test -test.v -test.run '^TestGPU'
else
	row "sft, grpo and predict" "skipped: xz could not unpack pf"
fi
sanitize memcheck 60
wait $importing
for peer in transformers TRL; do
	grep -qx $peer peers.out || row $peer "skipped: ${PYTHON:-python3} cannot import it; see check.log"
done
benchmark "decoding 7B" 75 transformers
benchmark "full SFT 7B" 80 TRL
benchmark "GRPO 7B" 150 TRL
benchmark "GRPO 0.5B" 90 TRL
sanitize racecheck 90 -test.skip 'Test/bf16/(MatMul|Record)' # those run cuBLAS's kernels

{
	printf '\n%s\nDone in %d s. The log is %s\n\n' "$card" "$SECONDS" "$log"
	print_table
} | tee -a "$log"
exit $failed
