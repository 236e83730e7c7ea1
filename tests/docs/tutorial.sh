#!/usr/bin/env bash
# Follows the tutorial with an installed library and command: tutorial.sh BUILD_FOLDER
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
cmake --install "$1" --prefix "$prefix" >/dev/null
export PATH=$prefix/bin:$source/.deps/torch/bin:$PATH CMAKE_PREFIX_PATH=$prefix
python "$source/tests/docs/tutorial.py"
