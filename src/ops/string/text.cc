#include "ops/string/text.h"

#include <charconv>
#include <clocale>
#include <cstdlib>
#include <cstring>

namespace tailrace {
namespace {

template <class T>
bool parse_number(std::string_view text, T& value) {
  if constexpr (std::is_integral_v<T>) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size();
  } else {
    // Unlike from_chars, these give infinity or zero for a number that is out of range.
    static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string terminated(text);
    char* end = nullptr;
    if constexpr (std::is_same_v<T, float>) {
      value = strtof_l(terminated.c_str(), &end, kPlain);
    } else {
      value = strtod_l(terminated.c_str(), &end, kPlain);
    }
    return !text.empty() && end == terminated.c_str() + text.size();
  }
}

}  // namespace

std::string_view stripped(std::string_view text) {
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kWhitespace) + 1 - first);
}

void parse_element(std::string_view text, Tensor& into, int64_t index) {
  if (into.dtype() == kString) {
    into.data<String>()[index] = text;
    return;
  }
  const bool is_valid =
      dispatch < kWideReals | kUInt32 > (into.dtype(), [&]<class T>() {
                                return parse_number(stripped(text), into.data<T>()[index]);
                              });
  if (!is_valid) invalid("{:?} is not a valid {}", text.substr(0, 100), into.dtype());
}

uint64_t murmur_hash(std::string_view bytes) {
  constexpr uint64_t kSeed = 0xDE'CAFC'AFFE;
  constexpr uint64_t kFactor = 0xC6A4'A793'5BD1'E995;
  const auto fold = [](uint64_t x) { return x ^ (x >> 47U); };
  uint64_t hash = kSeed ^ (bytes.size() * kFactor);
  for (size_t at = 0; at < bytes.size(); at += 8) {
    const size_t count = std::min<size_t>(8, bytes.size() - at);
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, count);
    hash = (hash ^ (count == 8 ? fold(word * kFactor) * kFactor : word)) * kFactor;
  }
  return fold(fold(hash) * kFactor);
}

}  // namespace tailrace
