#!/usr/bin/env bash
# Commits a working tree, and not its last commit, to a new repository: snapshot.sh TREE REPOSITORY
# It prints the commit.
set -euo pipefail
git init -q --bare "$2"
git=(git --git-dir "$2" --work-tree "$1" -c user.name=test -c user.email=test@localhost)
"${git[@]}" add --all
"${git[@]}" commit -q --no-gpg-sign -m Snapshot
"${git[@]}" rev-parse HEAD
