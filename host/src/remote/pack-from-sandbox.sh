#!/bin/sh
# Stands in for `git` during one push, so that the pack comes from the sandbox. See push.rs.
[ "$1" = pack-objects ] || exec "$SCC_REAL_GIT" "$@"
cat >/dev/null
printf '%s\n' "$@" >"$GIT_EXEC_PATH/options"
exec cat "$GIT_EXEC_PATH/pack"
