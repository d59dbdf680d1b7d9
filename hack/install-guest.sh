#!/usr/bin/env bash
# Prints the folder that holds the kernel, initramfs and disk of the QEMU guest in
# which test/node runs a kubelet, and builds them first if need be. The guest is made
# of Debian 12's packages, so this needs Debian 12 on amd64. It holds no credentials.
set -euo pipefail

hack=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/podsteward
PATH=$PATH:/usr/sbin

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Only root can refresh apt's lists. Anyone else uses them as they are.
refresh_lists() { ((EUID != 0)) || apt-get update -qq; }

install_host_tools() {
  local missing=()
  command -v qemu-system-x86_64 >/dev/null || missing+=(qemu-system-x86)
  command -v mke2fs >/dev/null || missing+=(e2fsprogs)
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || fail "run this first: sudo apt-get update && sudo apt-get install ${missing[*]}"
  refresh_lists
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Unpacks Debian's packages into root/ and kernel/.
unpack_packages() {
  local kernel package packages=(busybox-static containerd runc containernetworking-plugins libc6 libseccomp2)
  refresh_lists
  kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}') &&
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$kernel" "${packages[@]}" ||
    fail "could not download the guest's packages; run apt-get update"
  for package in "${packages[@]}"; do dpkg -x "$package"_*.deb root; done
  dpkg -x "$kernel"_*.deb kernel
  rm -rf root/usr/share
  find root/usr/lib/cni -type f ! -name loopback -delete
}

install_kubelet() {
  local kubelet=$assets/kubelet
  if [[ ! -x $kubelet ]]; then
    command -v micromamba >/dev/null || fail "$assets lacks kubelet $version. Put it there, or install micromamba."
    micromamba create --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge "kubernetes-node=$version"
    kubelet=conda/bin/kubelet
  fi
  cp "$kubelet" root/usr/bin
}

link_applets() {
  local applet
  for applet in $(root/bin/busybox --list); do [[ -e $1/$applet ]] || ln -s busybox "$1/$applet"; done
}

build_initramfs() {
  local module n=10 # The number keeps the order of loading.
  mkdir -p initramfs/{bin,dev,new,modules}
  for module in virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk \
    virtio_console failover net_failover virtio_net overlay; do
    find kernel -name "$module.ko" -exec cp {} "initramfs/modules/$((n++))-$module.ko" \;
  done
  cp root/bin/busybox initramfs/bin
  cp "$hack/guest/initramfs" initramfs/init
  (cd initramfs && find . | bin/busybox cpio -o -H newc) >out/initrd
}

# Stores stdin as a blob of the image, and prints the fields of its descriptor.
store_blob() {
  local sum size
  cat >blob
  sum=$(sha256sum <blob | cut -d' ' -f1) size=$(stat -c %s blob)
  mv blob "oci/blobs/sha256/$sum"
  printf '"mediaType":"application/vnd.oci.image.%s","size":%s,"digest":"sha256:%s"' "$1" "$size" "$sum"
}

# One image under two names: the sandbox runs its entry point, and workloads give a command.
build_image() {
  local layer config manifest
  mkdir -p image/{bin,etc,tmp} oci/blobs/sha256
  cp root/bin/busybox image/bin
  link_applets image/bin
  echo 'root:x:0:0::/:/bin/sh' >image/etc/passwd
  layer=$(tar -C image --owner=0 --group=0 -c . | store_blob layer.v1.tar)
  config=$(printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/bin"],"Cmd":["sleep","2147483647"]},"rootfs":{"type":"layers","diff_ids":[%s]}}' \
    "${layer##*\"digest\":}" | store_blob config.v1+json)
  manifest=$(printf '{"schemaVersion":2,"config":{%s},"layers":[{%s}]}' "$config" "$layer" | store_blob manifest.v1+json)
  named() { printf '{%s,"annotations":{"io.containerd.image.name":"127.0.0.1:5000/%s"}}' "$manifest" "$1"; }
  printf '{"schemaVersion":2,"manifests":[%s,%s]}' "$(named pause:1)" "$(named busybox:1)" >oci/index.json
  echo '{"imageLayoutVersion":"1.0.0"}' >oci/oci-layout
  tar -C oci -cf root/images.tar oci-layout index.json blobs
}

build_disk() {
  link_applets root/bin
  mkdir -p root/{dev,proc,sys,run,tmp,var/log,var/lib/kubelet,etc/containerd,etc/cni/net.d,sbin}
  ln -sfn /run root/var/run
  ln -sf /bin/busybox root/sbin/init
  cp "$hack"/guest/{boot,registry} root/sbin
  cp "$hack"/guest/{inittab,kubelet.yaml} root/etc
  cp "$hack/guest/containerd.toml" root/etc/containerd/config.toml
  echo '{"cniVersion":"0.4.0","name":"lo","plugins":[{"type":"loopback"}]}' >root/etc/cni/net.d/lo.conflist
  echo 'root:x:0:0::/:/bin/sh' >root/etc/passwd
  echo 'root:x:0:' >root/etc/group
  echo '127.0.0.1 localhost' >root/etc/hosts
  : >root/etc/resolv.conf
  echo 'PRETTY_NAME="podsteward test guest"' >root/etc/os-release
  printf '%032d\n' 1 >root/etc/machine-id
  mke2fs -q -t ext4 -E lazy_itable_init=0 -d root out/disk.img 2G
}

[[ $(dpkg --print-architecture 2>/dev/null) == amd64 && $(cat /etc/debian_version 2>/dev/null) == 12.* ]] ||
  fail "the guest is built on Debian 12 for amd64. Elsewhere, name a cluster: make node CLUSTER=KUBECONFIG_FILE"
install_host_tools >&2
assets=$("$hack/install-kubernetes.sh")
version=$("$assets/kube-apiserver" --version)
version=${version##* v} version=${version%%[-+]*}

# A change to the recipe gives a new folder.
guest=$cache/guest-$version-$(cat "$hack/install-guest.sh" "$hack"/guest/* | sha256sum | cut -c 1-12)
if [[ ! -d $guest ]]; then
  mkdir -p "$cache"
  work=$(mktemp -d "$guest.part-XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir out
  unpack_packages
  install_kubelet
  build_initramfs
  build_image
  build_disk
  cp kernel/boot/vmlinuz-* out/vmlinuz
  cp root/bin/busybox out # It relays the guest's connections to the API server.
  mv -T out "$guest"
fi >&2
echo "$guest"
