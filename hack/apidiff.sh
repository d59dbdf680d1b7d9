#!/usr/bin/env bash
# Reports the changes to the library's API between a commit and the working tree. It
# exits with 1 if one is incompatible, and is not a line of apidiff-accepted.txt.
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
# It also takes an alias for another type, which no program can tell, if that is of a generic
# type's instance or of a type in jobstatus. The golden files pin the latter's fields.
compare() {
  "$work/apidiff" -m "$@" "$work/old" "$work/new" 2> >(grep -v '^Ignoring internal' >&2) |
    sed -E "s#$module/lifecycle(/jobstatus)?\.##g" |
    sed -E 's/(Record|Store)Of\[Status\]/\1/g; /: changed from (.*) to \1$/d' | uniq
}
compare
incompatible=$(compare -incompatible)
if unaccepted=$(grep -v -x -F -e '' -f hack/apidiff-accepted.txt <<<"$incompatible"); then
  printf '\nThese changes since %s are not in hack/apidiff-accepted.txt:\n%s\n' "$1" "$unaccepted"
  exit 1
fi
echo "Each incompatible change since $1 is an accepted one."
