#!/usr/bin/env bash
# Marks a volume's background as missing, for Julia to load as Array{Union{Missing, UInt16}}.
# usage: masked_volume.sh FOLDER
set -euo pipefail
samples=$(realpath "$(dirname "$0")")
mkdir -p "$1" && cd "$1"

set -x
dicer convert "$samples/beads.tif" beads.bin --select c=0 --missing 100 --layout col-major \
  --verify --overwrite
dicer stats beads.bin
if command -v julia; then
  julia -L "$samples/DicerBlobs.jl" -e 'beads = DicerBlobs.load("beads.bin.json")
    println(summary(beads), ": maximum ", maximum(skipmissing(beads)))'
fi
