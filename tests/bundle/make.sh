#!/usr/bin/env bash
# Makes a folder that runs dicer and its GPU checks on a bare, offline x86-64 Linux machine.
# usage: make.sh DICER FOLDER
set -euo pipefail
here=$(dirname "$0")
folder=$2

rm -rf "$folder"
"$here/../../packaging/portable.sh" "$1" "$folder"
cp "$here/check_gpu.sh" "$here/cupy_peer.py" "$folder"

size=$(du -sm --apparent-size "$folder" | cut -f1)
echo "$folder: $size MiB"
((size < 62))
