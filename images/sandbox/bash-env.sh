# Every bash in a sandbox reads this. The handler says what bash would, and tells scc as well.
command_not_found_handle() {
  printf '%s: %s: command not found\n' "${0##*/}" "$1" >&2
  /usr/local/bin/scc-guard missing-tool "$1"
  return 127
}
