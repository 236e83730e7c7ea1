#!/usr/bin/env bash
# Gathers build/gpu-kit, one relocatable folder for a GPU host. Arguments are matrices to include.
set -euo pipefail
matrices=()
for matrix in "$@"; do matrices+=("$(realpath "$matrix")"); done
cd "$(dirname "$0")/../build"

kit=gpu-kit
rm -rf $kit
mkdir -p $kit/{bin,lib,bench,cases,inputs,oracles}
install -s bin/spartile{,_bench,_bench_embedding} bin/{kernels,conv,candidates,oracles,simulator}_test $kit/bin
install -s lib/libspartile{.so.0,_sim.so} $kit/lib
install -m 644 lib/libcudadevrt.a $kit/lib
install -m 644 oracles/*.ptx $kit/oracles
install -m 644 ../bench/*.py $kit/bench
install ../bench/gpu-kit.sh $kit/run.sh
install -m 644 ../specs/{spmm,gcn}.spt "${matrices[@]}" $kit/inputs

# Catch2 2.x lists names with the first flag, and exits with their number. 3.x takes the second.
list_cases() {
  { "bin/$1" --list-test-names-only "${@:2}" 2>/dev/null || true; } | grep . ||
    "bin/$1" --list-tests --verbosity quiet "${@:2}"
}
list_cases kernels_test >$kit/cases/kernels
list_cases kernels_test '[sanitize]' >$kit/cases/sanitize
list_cases conv_test >$kit/cases/conv
list_cases conv_test '[sanitize]' >$kit/cases/sanitize_conv
list_cases candidates_test >$kit/cases/candidates
list_cases oracles_test >$kit/cases/oracles
list_cases simulator_test '[portable]' >$kit/cases/simulator

megabytes=$(du -sm $kit | cut -f1)
echo "build/$kit: $megabytes MB. On the GPU host, run its run.sh."
if ((megabytes >= 40)); then
  echo "gpu-kit: that is 40 MB or more; include fewer matrices" >&2
  exit 1
fi
