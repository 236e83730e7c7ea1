#!/usr/bin/env bash
# Rehearses the GPU kit in another place, under Python 3.12 and the oldest PyTorch: kit.sh BUILD_FOLDER
set -euo pipefail
build=$(realpath "$1")
PYTHON=$(realpath "$(dirname "$0")/../..")/.deps/kit/bin/python
export PYTHON SPARTILE_CACHE_DIR=$build/test-cache
# Set-up leaves PyTorch uncompiled, so the little of it that is used must be cached.
unset PYTHONDONTWRITEBYTECODE
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -a "$build/gpu-kit" "$work/moved kit"
cd "$work"
rehearse() { "moved kit/run.sh" --rehearse --most-cases 2 results "$@"; }
unpacked() { tar -xzOf "results/$1.tar.gz" "$1/$2"; }
set -x

for stage in tests bench python counters training; do rehearse $stage; done
[[ $(ls results | wc -l) == 5 ]]
grep -qi 'transform' "moved kit/cases/sanitize"
report=$(unpacked bench bench.md)
for part in cuSPARSE SPGEMM SPSV cuFFT unfused 'Over flat code' 'Tuning one op'; do
  grep -qE "$part" <<<"$report"
done
for family in time conv; do
  unpacked bench bench.jsonl | grep "^{.case.: ..$family." | grep mma=warpgroup | grep '"us":'
done
(($(unpacked counters counters.tsv | awk -F '\t' 'NF == 25 && $5 > 0' | wc -l) > 3))

# A template is changed and timed with no rebuild, unless the host's code depends on it.
timed=(time spmm A=gen:fem:2 N=8 --set path=rows --check)
rehearse "${timed[@]}" | grep 'speed-up'
echo 'static_assert(false, "planted");' >>"moved kit/templates/matrix/rows.cuh"
(rehearse "${timed[@]}" || true) | grep planted
echo >>"moved kit/templates/matrix/format.cuh"
(rehearse "${timed[@]}" || true) | grep 'rebuild the library'
echo "kit: passed"
