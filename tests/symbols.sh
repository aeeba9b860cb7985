#!/bin/sh
# Usage: tests/symbols.sh BUILD [--add]
# Fails if a promised symbol is no longer exported. With --add, it promises the new ones too.
set -eu
export LC_ALL=C
promised=$(dirname "$0")/data/kept/symbols.txt

# Weak symbols are inline functions and templates, of which each program has its own copy.
exported=$(nm -D --defined-only "$1/lib/libtensorflow.so.2" "$1/lib/libtailrace.so" |
  awk '$2 ~ /^[TDBR]$/ && $3 ~ /@(VERS_1.0|TAILRACE_1)$/ { print $3 }' | sort -u)
if [ "${2-}" = --add ]; then
  echo "$exported" | sort -u -o "$promised" - "$promised"
fi
missing=$(echo "$exported" | comm -13 - "$promised")
[ -z "$missing" ] || { printf 'No longer exported:\n%s\n' "$missing" | c++filt; exit 1; }
