#!/bin/sh
# Fills the volume at $TARGET by running the arguments, unless it is complete already.
# Stdin brings the host's certificate authorities.
set -eu

# Whoever else installs this tool, on any machine that uses the engine, waits here.
exec 9<"$TARGET"
flock 9
[ ! -e "$TARGET/.complete" ] || exit 0
find "$TARGET" -mindepth 1 -delete

# On the same file system, downloads can be linked or moved into place instead of copied.
export HOME="$TARGET/.work" TMPDIR="$TARGET/.work" SSL_CERT_FILE="$TARGET/.work/trusted.pem"
mkdir "$HOME"
cat - /etc/ssl/certs/ca-certificates.crt >"$SSL_CERT_FILE" 2>/dev/null || true

"$@"

rm -rf "$HOME"
chmod -R a+rX "$TARGET"
sync --file-system "$TARGET"
touch "$TARGET/.complete"
