#!/bin/sh
# Puts the directory $2 of the Python package $1 into $TARGET.
set -eu

# Only a wheel is accepted, so nothing that is downloaded runs during the installation.
python3 -m pip install --cert "$SSL_CERT_FILE" --disable-pip-version-check --no-cache-dir --no-compile --no-deps \
  --only-binary :all: --progress-bar off --root-user-action ignore --target "$TMPDIR/wheel" "$1"
find "$TMPDIR/wheel/$2" -mindepth 1 -maxdepth 1 -exec mv --target-directory "$TARGET" {} +
