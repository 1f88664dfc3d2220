# Turns any Debian-like image into a sandbox. The guard comes last, so a new one rebuilds nothing else.
ARG BASE
FROM ${BASE}
USER root
ARG SHIMMED_TOOLS
ARG AGENT_UID
ARG AGENT_GID
COPY prepare.sh /tmp/
RUN sh /tmp/prepare.sh && rm /tmp/prepare.sh
COPY scc-guard /usr/local/bin/
