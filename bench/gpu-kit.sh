#!/usr/bin/env bash
# The GPU kit's script: runs the tests, compute-sanitizer and the benchmark within 8 minutes.
#   ./run.sh [RESULTS_FOLDER] [tests] [sanitizer] [bench]
# Each case is a process with a time limit, and its result is written as soon as it is known.
set -uo pipefail
results=$(realpath -m "${1:-results}")
stages=" ${*:2} "
[[ $stages != "  " ]] || stages=" tests sanitizer bench "
mkdir -p "$results" && cd "$(dirname "$0")" || exit 2
log=$results/tests.log
summary=$results/summary.txt
: >"$log" >"$summary"

# NVRTC, cuSPARSE, cuBLAS and cuFFT may be in a toolkit or in NVIDIA's Python wheels.
site=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
for folder in "${CUDA_HOME:-/usr/local/cuda}/lib64" "$site"/nvidia/*/lib; do
  LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
done
SPARTILE_CACHE_DIR=${SPARTILE_CACHE_DIR:-${TMPDIR:-/tmp}/spartile-kit-cache-$UID}
# Set to sim, this rehearses the kit on a machine with no GPU.
SPARTILE_TEST_DEVICE=${SPARTILE_TEST_DEVICE:-cuda}
export LD_LIBRARY_PATH SPARTILE_CACHE_DIR SPARTILE_TEST_DEVICE
driver=()
[[ $SPARTILE_TEST_DEVICE != cuda ]] || driver=(env LD_PRELOAD=libcuda.so.1)

# attempt LABEL COMMAND... runs in the background, until $deadline or for 90 seconds at most.
attempt() {
  while (($(jobs -rp | wc -l) >= ($(nproc) < 6 ? $(nproc) : 6))); do wait -n; done
  local left=$((deadline - SECONDS)) output verdict=passed
  if ((left < 2)); then
    echo "SKIPPED $1" >>"$summary"
    return
  fi
  {
    output=$(timeout -k 2 $((left < 90 ? left : 90)) "${@:2}" 2>&1 </dev/null) || verdict="FAILED($?)"
    printf '== %s: %s\n%s\n' "$1" "$verdict" "$output" >>"$log"
    echo "$verdict $1" >>"$summary"
  } &
}

# each_case LIST COMMAND... passes the command each test name in the list.
each_case() {
  local name
  while read -r name; do attempt "$1: $name" "${@:2}" "${name//,/\\,}"; done <"cases/$1"
}

{ nvidia-smi; timeout -k 2 30 bin/spartile doctor --device "$SPARTILE_TEST_DEVICE"; } 2>&1 |
  tee "$results/machine.txt"

if [[ $stages == *" tests "* ]]; then
  deadline=$((SECONDS + 140))
  each_case kernels bin/kernels_test
  each_case conv bin/conv_test
  each_case candidates bin/candidates_test
  each_case oracles "${driver[@]}" bin/oracles_test
  each_case simulator "${driver[@]}" bin/simulator_test
  wait
fi

if [[ $stages == *" sanitizer "* ]]; then
  deadline=$((SECONDS + 60))
  for tool in memcheck racecheck; do
    each_case sanitize compute-sanitizer --tool $tool --error-exitcode 9 bin/kernels_test
    each_case sanitize_conv compute-sanitizer --tool $tool --error-exitcode 9 bin/conv_test
  done
  wait
fi

status=0
if [[ $stages == *" bench "* ]]; then
  mapfile -t matrices < <(find inputs -name '*.mtx*' -o -name '*.npy' | sort)
  sections=$([[ $SPARTILE_TEST_DEVICE == cuda ]] && echo gpu || echo host)
  python3 bench/run.py --section "$sections" --bin bin --out "$results" --device "$SPARTILE_TEST_DEVICE" \
    --seconds $((470 - SECONDS)) "${matrices[@]}" || status=1
fi

grep -v '^passed' "$summary" && status=1
echo "$(grep -c '^passed' "$summary") passed, $(grep -c '^FAILED' "$summary") failed, $(grep -c '^SKIPPED' "$summary") skipped"
exit $status
