#!/usr/bin/env bash
# Prints the path of a spark-submit, and installs Spark and Java from conda-forge
# first if need be. SPARK_SUBMIT, if set, is that path.
set -euo pipefail

if [[ -n ${SPARK_SUBMIT:-} ]]; then
  found=$(command -v -- "$SPARK_SUBMIT") || { echo "$0: SPARK_SUBMIT=$SPARK_SUBMIT is not a program." >&2 && exit 1; }
  realpath -s -- "$found"
  exit
fi

version=4.1.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/podsteward/spark-$version

if [[ ! -x $prefix/spark-submit ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "$0: install micromamba, or set SPARK_SUBMIT to the spark-submit of Spark $version." >&2
    exit 1
  fi
  create() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@" >&2; }
  rm -rf "$prefix" # micromamba refuses a folder that an earlier attempt left.
  create --prefix "$prefix/java" openjdk=17
  # A submit in cluster mode needs the jars alone, and none of Python's packages.
  create --prefix "$prefix/spark" --no-deps "pyspark=$version"
  home=$(find "$prefix/spark" -maxdepth 4 -type d -name pyspark -print -quit)
  if [[ ! -f $home/bin/spark-submit ]]; then
    echo "$0: pyspark $version left no spark-submit in $prefix/spark." >&2
    exit 1
  fi
  chmod +x "$home"/bin/*
  printf '#!/usr/bin/env bash\nexport JAVA_HOME=%q SPARK_HOME=%q\nexec "$SPARK_HOME/bin/spark-submit" "$@"\n' \
    "$prefix/java/lib/jvm" "$home" >"$prefix/spark-submit"
  chmod +x "$prefix/spark-submit" # Last, so that it marks a whole installation.
fi
echo "$prefix/spark-submit"
