#!/usr/bin/env bash
# Prints the folder that holds the Kubernetes programs which the tests run, and
# installs them first if need be. KUBEBUILDER_ASSETS, if set, is that folder.
set -euo pipefail

# test/internal/realcluster looks in the same place.
version=1.34.3
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/podsteward/kubernetes-$version
bin=${KUBEBUILDER_ASSETS:-$prefix/bin}

missing() {
  for program in "$@"; do
    [[ -x $bin/$program ]] || printf '%s ' "$program"
  done
}

# setup-envtest's archives hold neither the scheduler nor the controller manager.
# Those come from the Kubernetes release, which has them for Linux only.
install_with_setup_envtest() {
  local assets url
  assets=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 \
    use "${version%.*}.x" --bin-dir "$prefix/envtest" -p path) || return
  mkdir -p "$bin" && ln -sf "$assets"/* "$bin" || return
  for program in $(missing kube-controller-manager kube-scheduler); do
    url=https://dl.k8s.io/release/v$version/bin/$(go env GOHOSTOS)/$(go env GOHOSTARCH)/$program
    curl -fsSL -o "$bin/$program.part" "$url" || return
    echo "$(curl -fsSL "$url.sha256")  $bin/$program.part" | sha256sum --check --quiet || return
    chmod +x "$bin/$program.part" && mv "$bin/$program.part" "$bin/$program" || return
  done
}

programs=(etcd kube-apiserver kubectl kube-controller-manager kube-scheduler)

if [[ -z ${KUBEBUILDER_ASSETS:-} && -n $(missing "${programs[@]}") ]]; then
  if command -v micromamba >/dev/null; then
    rm -rf "$prefix" # micromamba refuses a folder that an earlier attempt left.
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "kubernetes-server=$version" "kubernetes-client=$version" etcd
  else
    install_with_setup_envtest
  fi >&2 || echo "$0: could not install Kubernetes $version" >&2
fi

absent=$(missing "${programs[@]}")
if [[ -n $absent ]]; then
  echo "$0: $bin lacks ${absent% }." >&2
  echo "Set KUBEBUILDER_ASSETS to a folder with all of: ${programs[*]}. Or unset it and install micromamba." >&2
  exit 1
fi
cd "$bin" && pwd
