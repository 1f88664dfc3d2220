# The sidecar that is an enforced sandbox's only way out.
ARG BASE
FROM ${BASE}
ARG DEBIAN_MIRROR
ARG DEBIAN_SECURITY_MIRROR
COPY build-ca.pem install-packages.sh /build/
RUN sh /build/install-packages.sh squid
COPY denied.txt /usr/share/squid/errors/templates/ERR_ACCESS_DENIED
COPY idle.sh session.sh /usr/local/lib/scc/
