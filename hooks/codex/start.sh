#!/bin/sh
# Readies Codex's state directory, then runs the given command line.
set -eu

# A project's own programs come first on PATH, and must not be handed the login.
PATH=/opt/agent/bin:/usr/bin:/bin

# The login stays out of the state directory, which outlasts the sandbox.
(umask 077 && mkdir -p "$SCC_LOGIN_DIRECTORY")
[ -z "${SCC_LOGIN-}" ] || (umask 077 && printf %s "$SCC_LOGIN" >"$SCC_LOGIN_DIRECTORY/auth.json")
unset SCC_LOGIN

(
  # Other sandboxes of this workspace share the directory.
  flock 9
  cd "$CODEX_HOME"
  ln -sf "$SCC_LOGIN_DIRECTORY/auth.json" auth.json
  # Codex reads personal instructions from here alone. A link that leads nowhere means none.
  ln -sf /etc/codex/AGENTS.md AGENTS.md

  # Codex runs plugins from its own copies. Drop those that the policy no longer enables.
  for copy in plugins/cache/*/*; do
    marketplace=${copy%/*}
    grep -qxF -- "${copy##*/}@${marketplace##*/}" /etc/codex/plugins.txt || rm -rf -- "$copy"
  done
  while read -r plugin; do
    codex plugin add -- "$plugin" </dev/null >/dev/null
  done </etc/codex/plugins.txt
) 9>"$CODEX_HOME/start.lock"

PATH=$SCC_PATH
exec "$@"
