#!/usr/bin/env bash
# Gathers build/gpu-kit, one relocatable folder for a GPU host. Arguments are matrices and voxels to
# include, the most telling first.
set -euo pipefail
inputs=()
for input in "$@"; do inputs+=("$(realpath "$input")"); done
cd "$(dirname "$0")/.."

kit=build/gpu-kit
rm -rf $kit
mkdir -p $kit/{bin,lib,cases,inputs,oracles,stand-in}
git ls-files -z --cached --others --exclude-standard \
  'bench/*.py' 'templates/*.cuh' 'python/spartile/*.py' 'tests/py*.py' examples/python specs docs \
  README.md pyproject.toml | xargs -0 cp --parents -t $kit
cat >$kit/run.sh <<'END'
#!/bin/sh
exec "${PYTHON:-python3}" -B "$(dirname "$0")/bench/kit/main.py" "$@"
END
chmod +x $kit/run.sh

cd build
kit=gpu-kit
install -s bin/spartile{,_bench} bin/{kernels,conv,candidates,oracles,simulator}_test $kit/bin
install -s lib/libspartile{.so.0,_sim.so} $kit/lib
install -s python/spartile/_native.abi3.so $kit/python/spartile
ln -s ../../bin $kit/python/spartile/bin
install -s stand-in/*.so.* $kit/stand-in
install -m 644 lib/libcudadevrt.a $kit/lib
install -m 644 oracles/*.ptx $kit/oracles
: >$kit/inputs/order.txt
for input in "${inputs[@]}"; do
  install -m 644 "$input" $kit/inputs
  basename "$input" >>$kit/inputs/order.txt
done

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
