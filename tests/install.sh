#!/bin/sh
# Installs a build, moves the tree, and uses it through each door as a user would.
set -eu
build=$1
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix "$work/first"
mv first prefix
prefix/bin/tailrace inspect "$source/examples/demo/fashion.pb" | grep probabilities

cmake -S "$source/examples/cpp" -B examples -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build examples
examples/run_model "$source/examples/demo/fashion.pb" | grep -F 'float32[1,10]'

cat >version.c <<'END'
#include <stdio.h>
#include <tensorflow/c/c_api.h>
int main(void) { return puts(TF_Version()) < 0; }
END
cc -std=c99 -Wall -Werror -pedantic version.c -Iprefix/include -Lprefix/lib -ltensorflow
LD_LIBRARY_PATH=prefix/lib ./a.out | grep '^2\.19'
