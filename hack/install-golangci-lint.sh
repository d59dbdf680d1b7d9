#!/usr/bin/env bash
# Prints the path of the pinned golangci-lint, and installs it first if need be.
set -euo pipefail

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/podsteward/golangci-lint
linter=$prefix/bin/golangci-lint

# conda-forge's build does not know its version, so its package record is asked.
installed() {
  [[ -x $linter ]] || return
  compgen -G "$prefix/conda-meta/golangci-lint-$version-*.json" >/dev/null ||
    [[ $("$linter" version --short) == "$version" ]]
}

if ! installed; then
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "golangci-lint=$version"
  else
    GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi >&2
fi
echo "$linter"
