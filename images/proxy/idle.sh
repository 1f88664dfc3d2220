#!/bin/bash
# The sidecar's first process. It holds the container open between sessions, with no Squid running.
# scc removes an idle sidecar itself; this ends one that scc has lost.
lock=/dev/shm/session.lock
touch "$lock"
while sleep 60; do
  [ -z "$(flock --nonblock "$lock" find "$lock" -mmin +5)" ] || exit 0
done
