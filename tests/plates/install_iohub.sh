#!/usr/bin/env bash
# Puts a Python with iohub on .tools/bin, as iohub-python. iohub needs a later Python than Debian 12
# has, so it cannot join the tests' own environment.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools
prefix=$tools/iohub

if ! cmp -s "$here/iohub_requirements.txt" "$prefix/installed.txt"; then
  rm -rf "$prefix"
  micromamba create -q -y --override-channels -c conda-forge -p "$prefix" python=3.13 pip
  "$prefix/bin/pip" install -q --no-deps --no-compile --root-user-action=ignore \
    -r "$here/iohub_requirements.txt"
  cp "$here/iohub_requirements.txt" "$prefix/installed.txt"
fi
mkdir -p "$tools/bin"
ln -sf "$prefix/bin/python" "$tools/bin/iohub-python"
