#!/bin/sh
# Readies Claude Code's state directory, then runs the given command line.
set -eu

# A project's own programs come first on PATH, and must not be handed the login.
PATH=/opt/agent/bin:/usr/bin:/bin

# Answers the questions of a first run.
[ -s "$CLAUDE_CONFIG_DIR/.claude.json" ] || cp /etc/claude-code/first-run.json "$CLAUDE_CONFIG_DIR/.claude.json"

# The login stays out of the state directory, which outlasts the sandbox.
(umask 077 && mkdir -p "$CLAUDE_SECURESTORAGE_CONFIG_DIR")
[ -z "${SCC_LOGIN-}" ] || (umask 077 && printf %s "$SCC_LOGIN" >"$CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json")
unset SCC_LOGIN
PATH=$SCC_PATH

[ -n "${ANTHROPIC_API_KEY-}" ] || exec "$@"

# Given on a descriptor, the key is in no process's environment, and needs no approval.
key=$ANTHROPIC_API_KEY
unset ANTHROPIC_API_KEY
export CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=3
exec "$@" 3<<KEY
$key
KEY
