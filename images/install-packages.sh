#!/bin/sh
# Installs Debian packages in a build, through the company's mirror and CA if there are any.
# It runs from the copied build context, and removes that copy.
set -eu
context=$(dirname "$0")
export DEBIAN_FRONTEND=noninteractive

options="-o Acquire::Retries=3"
if [ -s "$context/build-ca.pem" ]; then
  options="$options -o Acquire::https::CaInfo=$context/build-ca.pem"
fi
if [ -n "${DEBIAN_MIRROR:-}" ]; then
  . /etc/os-release
  echo "deb $DEBIAN_MIRROR $VERSION_CODENAME main" > "$context/sources.list"
  if [ -n "${DEBIAN_SECURITY_MIRROR:-}" ]; then
    echo "deb $DEBIAN_SECURITY_MIRROR $VERSION_CODENAME-security main" >> "$context/sources.list"
  fi
  options="$options -o Dir::Etc::SourceList=$context/sources.list -o Dir::Etc::SourceParts=-"
fi

apt-get $options --error-on=any update
apt-get $options install --yes --no-install-recommends "$@"
apt-get clean
rm -rf /var/lib/apt/lists/* "$context"
