# Adds one agent, taken from its maker's own wheel, to any image with glibc.

# scc's base image, which has pip.
ARG TOOLS
# The image that gets the agent.
ARG BASE

FROM ${TOOLS} AS unpacked
ARG PIP_INDEX_URL
ARG PIP_EXTRA_INDEX_URL
ARG PIP_TRUSTED_HOST
ARG WHEEL
ARG VERSION
ARG TREE
COPY build-ca.pem /build/
# Only a wheel is accepted, so nothing that is downloaded runs during the installation.
RUN cat /etc/ssl/certs/ca-certificates.crt /build/build-ca.pem >/build/trusted.pem \
    && python3 -m pip install --cert /build/trusted.pem --disable-pip-version-check \
        --no-cache-dir --no-compile --no-deps --only-binary :all: --progress-bar off \
        --root-user-action ignore --target /wheel "${WHEEL}==${VERSION}" \
    && mv "/wheel/${TREE}" /agent \
    && chmod -R a+rX /agent
# This stage's history holds the mirror's address, which can hold a password, so scc removes it.
ARG TAG
LABEL scc.scaffold="${TAG}"

FROM ${BASE}
ARG PROGRAM
ARG MANAGED
ARG STATE
COPY --from=unpacked /agent /opt/agent
# The agent's managed settings are among the read-only files that each sandbox gets in /etc/scc.
RUN test -x "/opt/agent/${PROGRAM}" \
    && ln -sf "/opt/agent/${PROGRAM}" /usr/local/bin/ \
    && rm -rf "/etc/${MANAGED}" \
    && ln -s "scc/${MANAGED}" "/etc/${MANAGED}" \
    && mkdir -p "${STATE}"
