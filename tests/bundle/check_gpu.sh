#!/usr/bin/env bash
# Checks and times dicer on this machine's GPU. Each step has a time limit, and together they stay
# under ten minutes. It goes on past a failure, and exits 1 if there was one.
# usage: check_gpu.sh [PLANES]    the test volume has that many planes of 8.5 MiB (default 960)
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")
export dicer=${DICER:-$here/dicer}
export planes=${1:-960}
# The volume and its copy, in memory if there is room.
folder=/dev/shm
if (($(df -m --output=avail $folder | tail -1) < 15 * planes + 1000)); then
  folder=${TMPDIR:-/tmp}
  echo "/dev/shm is too small, so the timed conversions use $folder"
fi
work=$(mktemp -d -p "$folder") || exit 1
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1
failed=0

# step SECONDS TITLE SCRIPT: runs all of the script, and fails if any of its commands did.
step() {
  printf '\n== %s\n' "$2"
  timeout "$1" bash -uo pipefail -c "bad=0; trap bad=1 ERR; $3; exit \$bad" || {
    echo "FAILED: $2"
    failed=1
  }
}

# timed DEVICE THREADS: converts the volume with the default codec, and prints dicer's report.
# shellcheck disable=SC2317  # the steps call it
timed() {
  rm -rf timed.zarr
  printf '%-5s%3d threads  ' "$1" "$2"
  "$dicer" convert volume.npy timed.zarr --axes zyx --device "$1" --threads "$2" --memory 4G 2>&1
}
export -f timed

# shellcheck disable=SC2016  # the scripts expand their variables when they run
{
  step 50 "kernels against the CPU" '"$dicer" devices --check'

  if ! command -v compute-sanitizer >/dev/null; then
    printf '\n== SKIPPED: compute-sanitizer is not on the PATH\n'
  elif [[ $(timeout 10 compute-sanitizer --target-processes all "$dicer" tiles --dtype uint8 --shape 512,512 2>&1) == *"not supported"* ]]; then
    printf '\n== SKIPPED: compute-sanitizer does not support this machine\n'
  else
    step 115 "the same under compute-sanitizer" \
      'compute-sanitizer --error-exitcode 1 --target-processes all "$dicer" devices --check'
  fi

  # Noise of four bits a byte, which compresses about two to one as camera data does.
  step 30 "test volume" '
    head -c $((8 * 1999 * 2217 * 2)) /dev/urandom | tr "\020-\377" "$(printf "\\\\000-\\\\017%.0s" {1..15})" >planes.raw
    for ((n = 0; n < planes; n += 8)); do cat planes.raw; done |
      "$dicer" convert - volume.npy --shape auto,1999,2217 --dtype uint16'

  step 70 "conversions, verified on the CPU" '
    part="volume.npy --select z=:8 --device cuda --verify --overwrite"
    for options in "--codec blosc-zstd" "--codec blosc-lz4" "--codec zstd" "--codec gzip --downsample median" \
      "--chunk gpu-tile --round down"; do
      "$dicer" convert $part --axes zyx out.ome.zarr $options
    done
    "$dicer" convert $part turned.zarr --order xyz
    "$dicer" convert $part --axes zyx union.zarr --missing 0
    "$dicer" convert $part operand.bin --layout major-k
    seq 1 7 1998 | shuf >rows.txt
    "$dicer" gather $part rows.bin --indices rows.txt --axis y --buffer levels-last
    "$dicer" scatter rows.bin same.npy --into operand.bin --indices rows.txt --axis 1 \
      --buffer levels-last --device cuda --verify'

  step 30 "the same stored bytes on both devices" '
    for options in "--codec blosc-zstd:1" "--codec zstd:1" "--chunk 7,101,99" "--astype float32" "--missing 0"; do
      for device in cuda cpu; do
        "$dicer" convert volume.npy $device.zarr --select z=:8 $options --shard none \
          --device $device --overwrite
      done
      diff -rq -x zarr.json cuda.zarr cpu.zarr
    done
    rm -rf cuda.zarr cpu.zarr'

  step 30 "sparse tiles" '
    for levels in 1 3; do "$dicer" tiles --device cuda --dtype uint8 --shape 512,512 --levels $levels; done
    "$dicer" tiles volume.npy --select z=0 --pad-to y=4096 --upload
    "$dicer" tiles volume.npy --select z=:8,y=:300 --pad-to z=100 --upload'

  step 30 "kernel speed" '"$dicer" devices --bench'
  if python3 -c 'import cupy' 2>/dev/null; then
    step 40 "the same in CuPy" "python3 '$here/cupy_peer.py'"
  else
    printf '\n== SKIPPED: python3 has no CuPy\n'
  fi

  step 80 "from file to files, with four threads" '
    for round in 1 2 3; do
      timed cuda 4
      timed cpu 4
    done'

  step 100 "how each device scales" '
    for ((threads = 1; threads <= $(nproc); threads *= 2)); do
      timed cuda $threads
      timed cpu $threads
    done'
}
exit "$failed"
