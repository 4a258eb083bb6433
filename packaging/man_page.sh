#!/usr/bin/env bash
# Turns a page of the manual into a man page. Its first paragraph is its one-line summary.
# usage: man_page.sh PAGE.md NAME SECTION OUTPUT
set -euo pipefail

sed -E \
  -e '1s/.*/# NAME/' -e "3s/^(.*)\$/$2 - \\1\n\n# DESCRIPTION/" -e 's/^## (.*)/# \U\1/' -e 's/^###/##/' \
  -e 's/\[[^]]*\]\((dicer[a-z-]*)\.md\)/**\1**(1)/g' \
  -e 's/\[[^]]*\]\(([a-z]+)\.md(#[a-z0-9-]+)?\)/**dicer-\1**(7)/g' "$1" |
  lowdown -s -Tman --out-no-smarty -M "title=${2^^}" -M "section=$3" -M source=dicer -M "date= " -o "$4"
