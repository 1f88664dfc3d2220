# shellcheck shell=bash
# Every bash in a sandbox reads this. The handler says what bash would, and tells scc as well.
command_not_found_handle() {
  printf '%s: %s: command not found\n' "${0##*/}" "$1" >&2
  /usr/local/bin/scc-guard missing-tool "$1"
  return 127
}

# Set-up scripts often end by installing git hooks, which a sandbox cannot write. The host's run inside.
if [ -n "${SCC_SETUP-}" ]; then
  pre-commit() {
    case "$*" in
      install*" --install-hooks"*) command pre-commit install-hooks ;;
      install | "install "*) ;;
      *) command pre-commit "$@" ;;
    esac
  }
  prek() { [ "${1-}" = install ] || command prek "$@"; }
  lefthook() { [ "${1-}" = install ] || command lefthook "$@"; }
fi
