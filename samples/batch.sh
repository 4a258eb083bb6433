#!/usr/bin/env bash
# A batch script: archives whatever has arrived in FOLDER/incoming into FOLDER/vault, and deletes it
# once the vault is proved to give it back. It can be stopped at any time, and run again. A name
# that arrives a second time is stored beside the first.
# usage: batch.sh FOLDER
set -euo pipefail
folder=${1:?usage: batch.sh FOLDER}
incoming=$folder/incoming batch=$folder/batch proved=$folder/proved vault=$folder/vault
if [[ ! -e $incoming && ! -e $vault ]]; then # something to try it on
  mkdir -p "$incoming"/{monday,tuesday}
  for day in monday tuesday; do cp "$(dirname "$0")/beads.tif" "$incoming/$day/scan001.tif"; done
  echo "Beads of 200 nm" >"$incoming/notes.txt"
fi

# One run at a time, or a slow one could delete the batch of a later one.
exec {lock}<"$folder"
flock --nonblock "$lock" || { echo "another run is at work in $folder" >&2 && exit 2; }

delete_proved() { # with its read-only files and folders
  if [[ -d $proved ]]; then
    find "$proved" -type d ! -writable -exec chmod u+w {} +
    rm -rf "$proved"
  fi
}
delete_proved # which a stopped run has left

# The batch is set aside, so that what arrives after its proof is not deleted with it. One that a
# stopped or failed run has left comes first. Run this while nothing is half written.
if [[ ! -d $batch ]]; then
  mkdir "$batch"
  find "$incoming/" -mindepth 1 -maxdepth 1 -exec mv -t "$batch" {} +
fi

# Either command ends the script unless all of the batch is in the vault.
dicer archive "$batch" "$vault"
dicer verify --strict "$batch" "$vault"
mv -T "$batch" "$proved" # at once, so that no half-deleted batch is taken for a new one
delete_proved
