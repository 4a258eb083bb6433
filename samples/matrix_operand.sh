#!/usr/bin/env bash
# Packs a ragged matrix as a matrix unit's operand, and views the same bytes as its transpose.
# usage: matrix_operand.sh FOLDER
set -euo pipefail
beads=$(realpath "$(dirname "$0")/beads.tif")
mkdir -p "$1" && cd "$1"

set -x
dicer convert "$beads" a.bin --select z=4,c=0 --astype float16 --layout major-k --verify --overwrite
dicer view a.bin a_transposed.json --reshape 90,75 --layout major-mn --overwrite
dicer convert a.bin expected.npy --order zcxy --overwrite
dicer verify expected.npy a_transposed.json
