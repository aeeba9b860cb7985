// Clang and GCC mangle the function behind fmt::format_to differently, so Clang misses the copy in
// a libfmt.so that GCC built. This file holds one of its own.

#include <fmt/format.h>

namespace tailrace {

fmt::appender instantiate_format_to(fmt::appender out) { return fmt::format_to(out, ""); }

}  // namespace tailrace
