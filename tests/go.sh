#!/bin/sh
# Usage: tests/go.sh BUILD
# Runs the Go binding's own tests, and examples/go, on a build's headers and library. It is skipped
# where Go or the binding's module cannot be had.
set -eu
lib=$(cd "$1" && pwd)/lib
source=$(cd "$(dirname "$0")/.." && pwd)
cd "$source/examples/go"

if ! go help testflag 2>/dev/null | grep -q -e -skip || ! go mod download; then
  echo "Skipped the Go tests: they need Go 1.20, and the modules of examples/go/go.mod." >&2
  exit 0
fi

# Go's cache does not see changes to these headers, so their digest goes into the flags.
digest=$(cat "$source"/include/tensorflow/c/*.h "$source"/include/tensorflow/c/eager/*.h | cksum)
export CGO_ENABLED=1 CGO_CFLAGS="-I$source/include -DHEADERS=${digest% *}" CGO_LDFLAGS="-L$lib"
export LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

binding=github.com/wamuir/graft
# That one example downloads a model.
go test -count=1 -vet=off -skip '^Example$' $binding/tensorflow
go test -count=1 -vet=off $binding/tensorflow/op $binding/tools/genop/internal

go run ./label -model ../demo/fashion.pb -labels ../demo/labels.txt ../demo/sneaker.png |
  grep '^sneaker '
go run ./plugin "$lib/libscale_plugin.so" | grep -xF '[3] [1.5 3 4.5]'

[ -f "$lib/libtailrace_server.so" ] || exit 0
log=$(mktemp)
"$lib/../bin/tailrace" serve --grpc 0 >"$log" &
server=$!
trap 'kill $server; rm "$log"' EXIT
until target=$(grep -o 'grpc://.*' "$log"); do
  kill -0 $server
  sleep 0.1
done
go run ./label -target "$target" -model ../demo/fashion.pb -labels ../demo/labels.txt \
  ../demo/sneaker.png | grep '^sneaker '
