#!/usr/bin/env bash
# Checks formatting, lints and type-checks. It needs a configured build folder.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.cpp' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format-14 --dry-run --Werror
.deps/venv/bin/ruff format --check --quiet
.deps/venv/bin/ruff check --quiet
.deps/venv/bin/mypy
# From version 22 it passes over system headers, which halves its time.
sources '*.cpp' | xargs -0 -n 4 -P "$(nproc)" clang-tidy-22 -p build --quiet --extra-arg=-w 2>&1 |
  sed '/ warnings\? generated\.$/d'
echo "lint: clean"
