#!/usr/bin/env bash
# Puts dicer in a folder with every library that it needs, the C library too, so that it runs on any
# x86-64 Linux, however old its own are.
# usage: portable.sh DICER FOLDER
set -euo pipefail
folder=$2

mkdir -p "$folder/lib"
strip -o "$folder/lib/dicer" "$1"
ldd "$1" | grep -o '/[^ ]*' | xargs cp -L -t "$folder/lib"
# A GPU's driver links these, and must get them from the same C library as dicer.
libc_folder=$(dirname "$(ldd "$1" | grep -o '/[^ ]*/libc\.so\.6')")
cp -L "$libc_folder"/lib{pthread.so.0,dl.so.2,rt.so.1} "$folder/lib"
cp "$(dirname "$0")/launcher.sh" "$folder/dicer"
