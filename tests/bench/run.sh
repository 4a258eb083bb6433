#!/usr/bin/env bash
# Runs the benchmark, first installing its peers under .tools/bench. Arguments go to run.py.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools/bench

# Two prefixes, because libvips needs an older HDF5.
readonly main=(python=3.13 pip libvips=8.18.2 seaweedfs=4.09) hdf5=("hdf5=2.2.0=nompi*")
wanted=$(echo "${main[*]} ${hdf5[*]}" && cat "$here/requirements.txt")

# create PREFIX PACKAGE...
create() { micromamba create -q -y --override-channels -c conda-forge -p "$tools/$1" "${@:2}"; }

if [[ ! -f $tools/installed.txt || $(<"$tools/installed.txt") != "$wanted" ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The benchmark installs its peers with micromamba. Put it on PATH and run again." >&2
    exit 2
  fi
  echo "Installing the peers in $tools" >&2
  rm -rf "$tools"
  create main "${main[@]}"
  create hdf5 "${hdf5[@]}"
  "$tools/main/bin/pip" install -q --root-user-action=ignore -r "$here/requirements.txt"
  echo "$wanted" >"$tools/installed.txt"
fi
PATH=$tools/hdf5/bin:$tools/main/bin:$PATH exec "$tools/main/bin/python" "$here/run.py" "$@"
