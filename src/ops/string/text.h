#pragma once

#include <string>
#include <string_view>

#include "graph/op.h"

// What the ops on strings share. Nothing here depends on the locale.

namespace tailrace {

/// The base of the ops whose result has the shape of their first input.
struct EachString : Op {
  static Shape shape(const Fact& input) { return input.shape; }
  static Grads gradient() { return {}; }

  /// Sets each element of the output to what `f` makes of that of the first input.
  template <class F>
  static void map(Call& c, const F& f) {
    using Result = decltype(f(std::string_view()));
    auto* out = c.out<std::conditional_t<std::is_arithmetic_v<Result>, Result, String>>();
    for (const String& text : c.input(0).values<String>()) *out++ = f(text.view());
  }
};

inline constexpr std::string_view kWhitespace = " \t\n\v\f\r";
std::string_view stripped(std::string_view text);

/// Sets an element of a tensor of strings, or of 32- or 64-bit reals, to what `text` spells. A
/// number may have whitespace around it. Throws INVALID_ARGUMENT if it is none, or does not fit.
void parse_element(std::string_view text, Tensor& into, int64_t index);

/// MurmurHash64A with the seed that TensorFlow's buckets and dense tables use.
uint64_t murmur_hash(std::string_view bytes);

}  // namespace tailrace
