#!/bin/sh
# Makes the packages, unpacks them elsewhere, and builds and runs the C examples on each.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
demo=$source/examples/demo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
packages=$("$source/tools/package" "$1")
cd "$work"

try() {
  flags=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs tensorflow)
  # shellcheck disable=SC2086
  cc -std=c99 -Wall -Wextra -Werror -pedantic "$source/examples/c/label_picture.c" $flags \
    -Wl,--no-as-needed -ltensorflow_framework
  LD_LIBRARY_PATH=$1/lib ./a.out "$demo/fashion.pb" image probabilities "$demo/labels.txt" \
    "$demo/bag.png" | grep '^bag '
}

mkdir tar
tar -xzf "$(echo "$packages" | grep '\.tar\.gz$')" -C tar
try tar
if deb=$(echo "$packages" | grep '\.deb$'); then
  dpkg-deb -x "$deb" deb
  try deb/usr
fi

echo "From outside the tarball it loads only the C and C++ runtimes."
ldd tar/lib/libtensorflow.so.2 | awk '$2 == "=>" { print $3 }' >loaded
if grep -Ev 'tar/lib/|/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' loaded; then exit 1; fi
bytes=$(find tar/lib -type f -name '*.so*' -exec cat {} + | wc -c)
echo "Its libraries take $bytes bytes."
[ "$bytes" -le 16000000 ]

echo "Every header compiles alone as C, and the library exports just what they declare."
for header in $(find tar/include/tensorflow -name '*.h') tar/include/tailrace/c_extras.h; do
  cc -std=c99 -Wall -Wextra -Werror -pedantic -Itar/include -fsyntax-only -xc - <<END
#include "$header"
int main(void);
END
  grep -v '^ *\(static\|typedef\|/\*\|\*\|#\)' "$header"
done | grep -oE '\b(TFE?|TR)_[A-Za-z0-9_]+\(' | tr -d '(' | grep -v '^TF_TString_\|^TF_InitKernel$' |
  sort -u >declared
nm -D --defined-only tar/lib/libtensorflow.so.2 | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
  sort | diff declared -
