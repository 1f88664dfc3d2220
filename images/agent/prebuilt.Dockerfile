# Like the Dockerfile beside it, with the agent taken from an organisation's prebuilt image.
ARG PREBUILT
ARG BASE

FROM ${PREBUILT} AS prebuilt

FROM ${BASE}
ARG PROGRAM
ARG MANAGED
ARG STATE
COPY --from=prebuilt /opt/agent /opt/agent
RUN test -x "/opt/agent/${PROGRAM}" \
    && ln -sf "/opt/agent/${PROGRAM}" /usr/local/bin/ \
    && rm -rf "/etc/${MANAGED}" \
    && ln -s "scc/${MANAGED}" "/etc/${MANAGED}" \
    && mkdir -p "${STATE}"
