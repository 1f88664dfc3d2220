#!/bin/sh
# Puts the directory $2 of the wheel that the requirement $1 names into $TARGET.
set -eu

# pip takes hashes only from a file.
echo "$1" >"$TMPDIR/requirement.txt"

# Only a wheel is accepted, so nothing that is downloaded runs during the installation.
python3 -m pip install --cert "$SSL_CERT_FILE" --disable-pip-version-check --no-cache-dir --no-compile --no-deps \
  --only-binary :all: --progress-bar off --root-user-action ignore --target "$TMPDIR/wheel" \
  --requirement "$TMPDIR/requirement.txt"
find "$TMPDIR/wheel/$2" -mindepth 1 -maxdepth 1 -exec mv --target-directory "$TARGET" {} +
