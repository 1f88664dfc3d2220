# The tools that every sandbox has.
ARG BASE
FROM ${BASE}
ARG DEBIAN_MIRROR
ARG DEBIAN_SECURITY_MIRROR
COPY build-ca.pem install-packages.sh /build/
RUN sh /build/install-packages.sh \
      ca-certificates curl file git git-lfs jq less make nano ncurses-term netbase openssh-client patch perl procps \
      python-is-python3 python3 python3-pip python3-venv ripgrep rsync unzip wget xz-utils
