#!/usr/bin/env bash
# Reports incompatible changes to the library's API between a commit and the
# working tree, and exits with 1 if there are any.
set -euo pipefail

apidiff=golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

cd "$(dirname "$0")/.."
if [[ -z ${1:-} ]]; then
  echo "usage: make apidiff BASE=<commit>" >&2
  exit 2
fi
if ! base=$(git rev-parse --quiet --verify --end-of-options "$1^{commit}"); then
  echo "$0: $1 is not a commit" >&2
  exit 2
fi

module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

GOBIN=$work go install "$apidiff"
mkdir "$work/base"
git archive "$base" | tar -x -C "$work/base"
(cd "$work/base" && "$work/apidiff" -m -w "$work/old" "$module")
"$work/apidiff" -m -w "$work/new" "$module"

# apidiff exits with 0 whatever it finds, and names each internal package that it skips.
changes=$("$work/apidiff" -m -incompatible "$work/old" "$work/new" 2> >(grep -v '^Ignoring internal' >&2))
if [[ -n $changes ]]; then
  printf 'Incompatible changes since %s:\n%s\n' "$1" "$changes"
  exit 1
fi
echo "No incompatible changes since $1."
