#!/usr/bin/env bash
# Converts a calibrated two-channel TIFF stack to OME-Zarr, and proves the copy.
# usage: first_conversion.sh FOLDER
set -euo pipefail
mkdir -p "$1"
stack=$(dirname "$0")/beads.tif
store=$1/beads.ome.zarr

set -x
dicer info "$stack"
dicer convert "$stack" "$store" --chunk 1,8,32,32 --overwrite
dicer verify --strict "$stack" "$store"
dicer info "$store"
