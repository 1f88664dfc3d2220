# Gives a project's own image the few tools that a sandbox cannot do without, and its packages.
ARG BASE
FROM ${BASE}
USER root
# The engine would run it outside the exec gate.
HEALTHCHECK NONE
ARG DEBIAN_MIRROR
ARG DEBIAN_SECURITY_MIRROR
ARG PACKAGES
COPY build-ca.pem install-packages.sh /build/
RUN test -e /etc/debian_version || { echo "scc needs an image that is based on Debian or Ubuntu" >&2; exit 1; } \
 && for tool in bash git; do command -v "$tool" >/dev/null || PACKAGES="$PACKAGES $tool"; done \
 && { test -e /etc/ssl/certs/ca-certificates.crt || PACKAGES="$PACKAGES ca-certificates"; } \
 && if [ -n "$PACKAGES" ]; then sh /build/install-packages.sh $PACKAGES; else rm -r /build; fi
