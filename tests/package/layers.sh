#!/usr/bin/env bash
# The build's check of includes takes those that its rules allow, and refuses the others.
set -euo pipefail
script=$1/cmake/layers.cmake
tree=$(mktemp -d)
trap 'rm -r "$tree"' EXIT
cd "$tree"

write() { mkdir -p "$(dirname "$1")" && echo "#include \"$2\"" >"$1"; }
takes() { write "$@" && cmake -P "$script"; }
refuses() {
  write "$@"
  if cmake -P "$script" 2>refusal; then exit 1; fi
  grep "$1" refusal
  rm "$1"
}

takes dsl/fine.cpp base/text.hpp
refuses dsl/stray.hpp runtime/cuda/driver.hpp

takes compiler/families/fft/inner/own.cpp compiler/families/fft/fft.hpp
takes compiler/families/fft/interface.cpp compiler/families/family.hpp
takes compiler/families/table.cpp compiler/families/fft/fft.hpp
takes compiler/compile.cpp compiler/families/family.hpp
refuses compiler/families/gemm/conv/stray.cpp compiler/families/fft/fft.hpp
refuses compiler/families/fft/stray.cpp compiler/families/fft2/fft.hpp
refuses compiler/codegen/stray.cpp compiler/families/fft/fft.hpp
refuses runtime/stray.cpp compiler/families/fft/fft.hpp
