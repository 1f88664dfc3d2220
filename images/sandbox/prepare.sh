#!/bin/sh
# Gives the image the host user's identity, and puts the shims in front of the real tools.
set -eu
guard=/usr/local/bin/scc-guard
real=/usr/libexec/scc
# It is first on PATH, so no toolchain or project hides a shim.
first=/opt/scc/bin

name=agent
[ "$AGENT_UID" != 0 ] || name=root
sed -i -E "/^($name:|[^:]*:[^:]*:$AGENT_UID:)/d" /etc/passwd
echo "$name:x:$AGENT_UID:$AGENT_GID::/home/agent:/bin/bash" >> /etc/passwd
getent group "$AGENT_GID" >/dev/null || echo "agent:x:$AGENT_GID:" >> /etc/group
mkdir -p /home/agent/.cache /home/agent/.local /etc/scc /etc/profile.d "$real" "$first"
cp -RT /etc/skel /home/agent

# A login shell gets the PATH of every other shell back, and Debian's .profile would add to it.
echo 'PATH=${SCC_PATH:-$PATH}' > /etc/profile.d/00-scc.sh
echo '[ -z "${BASH_VERSION-}" ] || [ ! -f ~/.bashrc ] || . ~/.bashrc' > /home/agent/.profile
echo '[ -z "${BASH_ENV-}" ] || . "$BASH_ENV"' >> /etc/bash.bashrc

# Each agent's managed settings are among the files in /etc/scc, and its state is a volume of the user's.
for managed in claude-code codex; do
  rm -rf "/etc/${managed:?}"
  ln -s "scc/$managed" "/etc/$managed"
done
mkdir -p /home/agent/.claude /home/agent/.codex
chown -R "$AGENT_UID:$AGENT_GID" /home/agent
# A workspace keeps its host path, which can lead through /root.
chmod 755 /root
# An image that was made for a user of its own has tools in that user's home.
chmod a+rx /home/*

# Engines in a virtual machine show mounted files under another owner.
cat >> /etc/gitconfig <<'END'
[safe]
	directory = *
[include]
	path = /etc/scc/gitconfig
END

for tool in $SHIMMED_TOOLS; do
  path=$(command -v "$tool") || continue
  mv "$(readlink -f "$path")" "$real/$tool"
  # Such as git-upload-pack, which a shim would not know by that name.
  find /usr/bin -maxdepth 1 -lname "$tool" -exec ln -sf "$real/$tool" {} \;
  for shim in "$path" "/usr/bin/$tool" "/usr/local/bin/$tool" "$first/$tool"; do ln -sf "$guard" "$shim"; done
done
for helper in scc git-remote-scc; do ln -sf "$guard" "/usr/local/bin/$helper"; done
for helper in scc git-remote-scc scc-guard; do ln -sf "$guard" "$first/$helper"; done
