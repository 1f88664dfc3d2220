#!/bin/sh
# Installs a release of scc, with its man pages and completions.
#
#   SCC_PREFIX       where to install (default: ~/.local)
#   SCC_RELEASE_URL  where the release's files are, such as a company mirror
set -eu

# scripts/release fills this in.
published_at=

fail() {
  echo "error: $1" >&2
  exit 1
}

archive_name() {
  case "$(uname -s)-$(uname -m)" in
    Linux-x86_64) echo scc-linux-x86_64.tar.gz ;;
    Linux-aarch64) echo scc-linux-arm64.tar.gz ;;
    Darwin-x86_64) echo scc-macos-x86_64.tar.gz ;;
    Darwin-arm64) echo scc-macos-arm64.tar.gz ;;
    *) fail "there is no release for $(uname -sm); build scc from source" ;;
  esac
}

# A function, so that a download of this script that is cut short runs nothing.
main() {
  archive=$(archive_name)
  if [ "${1:-}" = --archive-name ]; then
    echo "$archive"
    return
  fi
  url=${SCC_RELEASE_URL:-$published_at}
  [ -n "$url" ] || fail "set SCC_RELEASE_URL to where the release's files are"
  prefix=${SCC_PREFIX:-$HOME/.local}
  mkdir -p "$prefix"
  prefix=$(cd "$prefix" && pwd)

  download=$(mktemp -d)
  trap 'rm -rf "$download"' EXIT
  cd "$download"
  curl -fsSL -O "$url/$archive" -O "$url/$archive.sha256" || fail "cannot download $url/$archive"
  if command -v sha256sum >/dev/null; then checksum=sha256sum; else checksum="shasum -a 256"; fi
  $checksum -c "$archive.sha256" >/dev/null || fail "$archive does not match its checksum; download it again"
  tar -xozf "$archive"
  # File by file, since tar would reset the modes of directories that exist and replace links to them.
  cd scc
  find . -type f | while IFS= read -r file; do
    mkdir -p "$prefix/${file%/*}"
    mv -f "$file" "$prefix/$file"
  done

  echo "installed $("$prefix/bin/scc" --version) in $prefix/bin"
  case ":$PATH:" in
    *":$prefix/bin:"*) ;;
    *) echo "add $prefix/bin to PATH" ;;
  esac
}

main "$@"
