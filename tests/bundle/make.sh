#!/usr/bin/env bash
# Makes a folder that runs dicer and its GPU checks on a bare, offline x86-64 Linux machine.
# usage: make.sh DICER NVCOMP_LIBRARY FOLDER
set -euo pipefail
here=$(dirname "$0")
folder=$3

rm -rf "$folder"
mkdir -p "$folder/lib"
strip -o "$folder/lib/dicer" "$1"
ldd "$1" | grep -o '/[^ ]*' | xargs cp -L -t "$folder/lib"
# The driver and nvCOMP link these, and must get them from the same C library as dicer.
libc_folder=$(dirname "$(ldd "$1" | grep -o '/[^ ]*/libc\.so\.6')")
cp -L "$libc_folder"/lib{pthread.so.0,dl.so.2,rt.so.1} "$2" "$folder/lib"
cp "$here/dicer" "$here/check_gpu.sh" "$here/cupy_peer.py" "$folder"

size=$(du -sm --apparent-size "$folder" | cut -f1)
echo "$folder: $size MiB"
((size < 60))
