#!/bin/sh
# Gives the image the host user's identity, and puts the shims in front of the real tools.
set -eu
guard=/usr/local/bin/scc-guard
real=/usr/libexec/scc

name=agent
[ "$AGENT_UID" != 0 ] || name=root
sed -i -E "/^($name:|[^:]*:[^:]*:$AGENT_UID:)/d" /etc/passwd
echo "$name:x:$AGENT_UID:$AGENT_GID::/home/agent:/bin/bash" >> /etc/passwd
getent group "$AGENT_GID" >/dev/null || echo "agent:x:$AGENT_GID:" >> /etc/group
mkdir -p /home/agent/.cache /etc/scc "$real"
cp -RT /etc/skel /home/agent
chown -R "$AGENT_UID:$AGENT_GID" /home/agent
# A workspace keeps its host path, which can lead through /root.
chmod 755 /root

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
  for shim in "$path" "/usr/bin/$tool" "/usr/local/bin/$tool"; do ln -sf "$guard" "$shim"; done
done
for helper in scc git-remote-scc; do ln -sf "$guard" "/usr/local/bin/$helper"; done
