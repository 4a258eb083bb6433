#!/usr/bin/env bash
# A shell pipeline: raw frames arrive on stdin, and each channel becomes an image as they come.
# usage: pipeline.sh FOLDER
set -euo pipefail
mkdir -p "$1"

# Stands in for a camera that sends two channels in turn.
camera() { dicer cat "$(dirname "$0")/beads.tif"; }

camera | dicer convert - "$1/channel{c}.ome.zarr" --shape auto,2,75,90 --dtype uint16 \
  --axes zcyx --scale z=0.5um,y=0.2um,x=0.2um --split c --verify --overwrite

# Each output holds a digest of its frames, so it can be checked when the stream is gone.
dicer verify "$1/channel1.ome.zarr"
dicer cat "$1/channel1.ome.zarr" --select z=0:5 | sha256sum
