#!/bin/bash
# Runs a new Squid for one session. Stdin brings its configuration, ended by a NUL, and then any
# later ones. When stdin closes, Squid is killed and its configuration goes with it.
lock=/dev/shm/session.lock
config=/dev/shm/squid.conf

next_config() {
  local text
  IFS= read -r -d '' text && printf %s "$text" > "$config"
}

exec 9>>"$lock"
flock 9
trap 'rm -f /dev/shm/squid*; touch "$lock"' EXIT

next_config || exit 1
squid -N -d 1 -f "$config" </dev/null &
squid=$!
{
  while next_config; do kill -HUP "$squid"; done
  kill -KILL "$squid"
} <&0 9>&- >/dev/null 2>&1 &
reader=$!
wait "$squid"
kill "$reader" 2>/dev/null
