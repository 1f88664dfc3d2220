# Debian from its own packages, for machines that reach no registry. See fetch.sh.
FROM scratch
COPY root /
# The files are only unpacked so far. Installing over them sets owners and runs the packages' scripts.
RUN export DEBIAN_FRONTEND=noninteractive \
 && touch /var/lib/dpkg/status \
 && ln -s mawk /usr/bin/awk \
 && printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d && chmod 755 /usr/sbin/policy-rc.d \
 && echo force-unsafe-io > /etc/dpkg/dpkg.cfg.d/container \
 && dpkg --force-depends --install /packages/base-passwd_*.deb \
 && dpkg --force-depends --install /packages/base-files_*.deb \
 && dpkg --force-depends --install /packages/*.deb \
 && sed '/^#/d; s/^Components:.*/Components: main/' /usr/share/doc/apt/examples/debian.sources \
      > /etc/apt/sources.list.d/debian.sources \
 && rm -r /packages
