#!/bin/sh
# Runs on the host, in an empty directory, when no registry answers. It needs no privileges.
# It leaves Debian's essential packages, verified and unpacked, in ./context/root.
set -eu
PATH=$PATH:/usr/sbin:/sbin
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

if ! command -v debootstrap >/dev/null || [ ! -e "$keyring" ]; then
  # Borrow both from the host's own package sources, and install nothing.
  mkdir -p lists/partial
  private="-o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD/lists -o APT::Sandbox::User=$(id -un)"
  # One broken third-party source fails the update. The download says whether that mattered.
  apt-get $private update || true
  apt-get $private download debootstrap debian-archive-keyring
  for package in ./*.deb; do dpkg-deb --extract "$package" tools; done
  export DEBOOTSTRAP_DIR="$PWD/tools/usr/share/debootstrap"
  PATH=$PWD/tools/usr/sbin:$PATH
  keyring=$PWD/tools$keyring
fi

debootstrap --download-only --variant=minbase --force-check-gpg --keyring="$keyring" \
  trixie download ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}

root=context/root
mkdir -p "$root/packages"
for directory in bin lib lib64 sbin; do
  mkdir -p "$root/usr/$directory"
  ln -s "usr/$directory" "$root/$directory"
done
for package in download/var/cache/apt/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -p -C "$root"
  mv "$package" "$root/packages/"
done
