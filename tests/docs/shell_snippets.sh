#!/bin/sh
# Usage: shell_snippets.sh BIN PAGE...
# Runs each page's sh blocks that use the tailrace command, in one shell and in order, from the root
# of a scratch copy of the repository's models.
set -eu
PATH=$1:$PATH
shift
source=$(cd "$(dirname "$0")/../.." && pwd)
command -v dot >/dev/null || { echo 'Skipped: the snippets need Graphviz.'; exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p examples tests/data
cp -R "$source/examples/demo" examples
cp -R "$source/tests/data/models" tests/data

for page in "$@"; do
  awk '/^```/ { if (wanted) printf "%s", block; inside = $0 == "```sh"; wanted = 0; block = ""; next }
       inside { block = block $0 "\n"; if (/^tailrace /) wanted = 1 }' "$source/$page" >snippets
  [ -s snippets ] || { echo "$page has no snippets." >&2; exit 1; }
  sh -eux snippets
done
