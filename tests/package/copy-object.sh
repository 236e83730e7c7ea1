#!/usr/bin/env bash
# A compiler launcher for wheel.sh. It takes an object from $FINISHED_BUILD if that has it.
set -euo pipefail
words=("$@")
for ((at = 0; at < $#; ++at)); do
  [[ ${words[at]} == -o ]] && object=${words[at + 1]}
done
[[ -e $FINISHED_BUILD/$object ]] || exec "$@"
cp "$FINISHED_BUILD/$object" "$object"
