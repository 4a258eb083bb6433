#!/usr/bin/env bash
# A halo exchange between two parts of a mesh: one part's border cells fill the other's ghost cells.
# usage: halo_exchange.sh FOLDER
set -euo pipefail
beads=$(realpath "$(dirname "$0")/beads.tif")
mkdir -p "$1" && cd "$1"

# Two fields of 75 cells with 90 levels each, and index lists as a Fortran code would write them.
dicer convert "$beads" west.npy --select z=4,c=0 --order yxzc --overwrite -q
dicer convert "$beads" east.npy --select z=4,c=1 --order yxzc --overwrite -q
printf 'border cell\n%s\n' "$(seq 61 70)" >send.txt
printf 'ghost cell\n%s\n' "$(seq 10 -1 1)" >receive.txt

set -x
dicer gather west.npy halo.bin --indices send.txt --base 1 --buffer levels-last --overwrite
dicer verify west.npy halo.bin --indices send.txt --base 1 --buffer levels-last
dicer scatter halo.bin updated.npy --into east.npy --indices receive.txt --base 1 \
  --buffer levels-last --verify --overwrite
