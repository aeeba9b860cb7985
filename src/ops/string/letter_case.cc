// Upper and lower case: of ASCII letters alone, or by Unicode's full mappings.

#include <utf8proc.h>

#include <algorithm>

#include "ops/string/encoding.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

using Points = std::vector<int32_t>;

Points code_points(std::string_view text) {
  Points points;
  TextDecoder("UTF-8").decode(text, [&](int32_t point, int64_t /*offset*/) {
    points.push_back(point == kMalformed ? kReplacementCharacter : point);
  });
  return points;
}

// Whether the first of these that counts for case is a letter that has one.
template <class Iterator>
bool begins_cased(Iterator begin, Iterator end) {
  const auto found = std::find_if(begin, end, [](int32_t point) {
    const std::string_view kind = utf8proc_category_string(point);
    constexpr std::u32string_view kInsideWords = U"'.:\u00B7\u2018\u2019";
    return kind != "Mn" && kind != "Me" && kind != "Cf" && kind != "Lm" && kind != "Sk" &&
           kInsideWords.find(static_cast<char32_t>(point)) == std::u32string_view::npos;
  });
  if (found == end) return false;
  const std::string_view kind = utf8proc_category_string(*found);
  return kind == "Lu" || kind == "Ll" || kind == "Lt";
}

std::string unicode_lower(std::string_view text) {
  constexpr int32_t kSigma = 0x3A3;
  constexpr int32_t kFinalSigma = 0x3C2;
  constexpr int32_t kDottedI = 0x130;
  constexpr int32_t kDotAbove = 0x307;
  const Points points = code_points(text);
  std::string result;
  for (auto at = points.begin(); at != points.end(); ++at) {
    const bool is_final = *at == kSigma && begins_cased(std::reverse_iterator(at), points.rend()) &&
                          !begins_cased(at + 1, points.end());
    append_code_point(result, is_final ? kFinalSigma : utf8proc_tolower(*at));
    if (*at == kDottedI) append_code_point(result, kDotAbove);
  }
  return result;
}

std::string unicode_upper(std::string_view text) {
  std::string result;
  for (const int32_t point : code_points(text)) {
    // The letters that become several, such as sharp s, are those that fold to several.
    std::array<int32_t, 4> folded{};
    const int64_t count =
        utf8proc_decompose_char(point, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
    const bool expands = count > 1 && utf8proc_category(point) != UTF8PROC_CATEGORY_LU;
    if (!expands) folded[0] = point;
    for (int64_t i = 0; i < (expands ? count : 1); ++i) {
      append_code_point(result, utf8proc_toupper(folded.at(i)));
    }
  }
  return result;
}

struct StringLower : EachString {
  static constexpr auto signature =
      "StringLower(input: string) -> (output: string); encoding: string = ''";
  std::string encoding = attr<std::string>("encoding");

  void check() const {
    require(encoding.empty() || encoding == "utf-8", "encoding must be '' or 'utf-8', not '{}'",
            encoding);
  }
  // `from` and `to` are the first letters of the two ASCII alphabets.
  void change(Call& c, char from, char to, std::string (*unicode)(std::string_view)) const {
    const auto is_ascii = [](char byte) { return static_cast<uint8_t>(byte) < 0x80; };
    map(c, [&](std::string_view text) {
      if (!encoding.empty() && !std::all_of(text.begin(), text.end(), is_ascii))
        return unicode(text);
      std::string result(text);
      for (char& letter : result) {
        if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
      }
      return result;
    });
  }
  void run(Call& c) const { change(c, 'A', 'a', unicode_lower); }
};

struct StringUpper : StringLower {
  static constexpr auto signature =
      "StringUpper(input: string) -> (output: string); encoding: string = ''";

  void run(Call& c) const { change(c, 'a', 'A', unicode_upper); }
};

}  // namespace

OpTable letter_case_ops() { return table<StringLower, StringUpper>; }

}  // namespace tailrace
