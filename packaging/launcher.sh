#!/bin/sh
# Runs dicer on the libraries beside it. The system's own folders still supply the GPU's driver.
lib=$(dirname "$(readlink -f "$0")")/lib
exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$lib/dicer" "$@"
