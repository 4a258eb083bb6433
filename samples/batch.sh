#!/usr/bin/env bash
# A batch script: converts each TIFF in FOLDER/incoming, and deletes those that are proved to be
# whole in FOLDER/archive. It can be stopped at any time, and run again.
# usage: batch.sh FOLDER
set -euo pipefail
if [[ ! -d $1/incoming ]]; then # something to try it on
  mkdir -p "$1/incoming"
  for name in monday tuesday; do cp "$(dirname "$0")/beads.tif" "$1/incoming/$name.tif"; done
fi
shopt -s nullglob
stacks=("$1"/incoming/*.tif)
((${#stacks[@]})) || exit 0

# One bad file does not stop the others, and fails its check below.
status=0
dicer convert "${stacks[@]}" --out-dir "$1/archive" --to ome-zarr --keep rest --resume ||
  status=$?

for stack in "${stacks[@]}"; do
  name=$(basename "$stack" .tif)
  if dicer verify --strict "$stack" "$1/archive/${name%.ome}.ome.zarr"; then
    rm "$stack"
  else
    status=1
  fi
done
exit "$status"
