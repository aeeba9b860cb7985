// Measuring strings and taking them apart.

#include <algorithm>

#include "ops/string/text.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

using Words = std::vector<std::string_view>;
constexpr size_t kNowhere = std::string_view::npos;

bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0U) != 0x80; }

struct StringStrip : EachString {
  static constexpr auto signature = "StringStrip(input: string) -> (output: string)";

  static void run(Call& c) { map(c, stripped); }
};

struct StringLength : EachString {
  static constexpr auto signature =
      "StringLength(input: string) -> (output: int32); "
      "unit: string in ['BYTE', 'UTF8_CHAR'] = 'BYTE'";
  bool counts_bytes = attr<std::string>("unit") == "BYTE";

  void run(Call& c) const {
    map(c, [&](std::string_view text) {
      return static_cast<int32_t>(counts_bytes
                                      ? std::ssize(text)
                                      : std::count_if(text.begin(), text.end(), starts_character));
    });
  }
};

struct Substr : StringLength {
  static constexpr auto signature =
      "Substr(input: string, pos: T, len: T) -> (output: string); T: type in [int32, int64]; "
      "unit: string in ['BYTE', 'UTF8_CHAR'] = 'BYTE'";

  static Shape shape(const Fact& input, const Fact& pos, const Fact& len) {
    return broadcast(input.shape, merge(pos.shape, len.shape, "the shapes of pos and len"));
  }
  // The offset `count` units after `from`, or the end.
  size_t advance(std::string_view text, size_t from, uint64_t count) const {
    if (counts_bytes) return from + std::min<uint64_t>(count, text.size() - from);
    for (; count > 0 && from < text.size(); --count) {
      ++from;
      while (from < text.size() && !starts_character(text[from])) ++from;
    }
    return from;
  }
  std::string_view part(std::string_view text, int64_t pos, int64_t len) const {
    const int64_t size = counts_bytes || text.empty()
                             ? std::ssize(text)
                             : 1 + std::count_if(text.begin() + 1, text.end(), starts_character);
    require(pos >= -size && pos <= size, "pos {} is outside a string of length {}", pos, size);
    const size_t begin = advance(text, 0, pos < 0 ? pos + size : pos);
    // A negative length takes all the remaining bytes, but no characters.
    return text.substr(begin, advance(text, begin, len < 0 && !counts_bytes ? 0 : len) - begin);
  }
  void run(Call& c, const Tensor& input, const Tensor& pos, const Tensor& len) const {
    const Shape& shape = c.site().shape();
    const Tensor texts = broadcast_to(input, shape);
    const Ints starts = to_ints(broadcast_to(pos, shape));
    const Ints lengths = to_ints(broadcast_to(len, shape));
    auto* out = c.out<String>();
    for (int64_t i = 0; i < texts.size(); ++i) {
      out[i] = part(texts.data<String>()[i], starts[i], lengths[i]);
    }
  }
};

// Gives a sparse matrix with a row of words for each string.
struct Split : Op {
  static Shapes shape(const Fact& input, const Fact& separator) {
    with_rank(input.shape, 1, "input");
    with_rank(separator.shape, 0, "the separator");
    return {{kUnknown, 2}, {kUnknown}, {2}};
  }
  static void split_all(Call& c, FunctionRef<void(std::string_view, Words&)> split) {
    const Tensor& input = c.input(0);
    Words words;
    Ints indices;
    int64_t longest = 0;
    for (int64_t i = 0; i < input.size(); ++i) {
      const int64_t before = std::ssize(words);
      split(input.data<String>()[i], words);
      const int64_t count = std::ssize(words) - before;
      for (int64_t k = 0; k < count; ++k) indices.insert(indices.end(), {i, k});
      longest = std::max(longest, count);
    }
    c.set_output(0, Tensor::of({std::ssize(words), 2}, indices));
    std::copy(words.begin(), words.end(), c.allocate(1, {std::ssize(words)}).data<String>());
    c.set_output(2, Tensor::of<int64_t>({2}, {input.size(), longest}));
  }
  static Grads gradient() { return {}; }
};

struct StringSplit : Split {
  static constexpr auto signature =
      "StringSplit(input: string, delimiter: string) -> (indices: int64, values: string, "
      "shape: int64); skip_empty: bool = true";
  bool skips_empty = attr<bool>("skip_empty");

  void run(Call& c) const {
    const std::string_view delimiters = c.input(1).item<String>();
    split_all(c, [&](std::string_view text, Words& words) {
      if (delimiters.empty()) {
        for (const char& byte : text) words.emplace_back(&byte, 1);
        return;
      }
      for (size_t begin = 0; begin <= text.size() && !text.empty();) {
        const size_t end = std::min(text.find_first_of(delimiters, begin), text.size());
        if (end > begin || !skips_empty) words.push_back(text.substr(begin, end - begin));
        begin = end + 1;
      }
    });
  }
};

struct StringSplitV2 : Split {
  static constexpr auto signature =
      "StringSplitV2(input: string, sep: string) -> (indices: int64, values: string, "
      "shape: int64); maxsplit: int = -1";
  int64_t most_cuts = attr<int64_t>("maxsplit");

  void at_whitespace(std::string_view text, Words& words) const {
    for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
      const size_t begin = text.find_first_not_of(kWhitespace);
      if (begin == kNowhere) return;
      const size_t end = std::min(text.find_first_of(kWhitespace, begin), text.size());
      words.push_back(text.substr(begin, end - begin));
      text.remove_prefix(std::min(text.find_first_not_of(kWhitespace, end), text.size()));
    }
    words.push_back(text);
  }
  void run(Call& c) const {
    const std::string_view separator = c.input(1).item<String>();
    split_all(c, [&](std::string_view text, Words& words) {
      if (separator.empty()) return at_whitespace(text, words);
      for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
        const size_t end = text.find(separator);
        if (end == kNowhere) break;
        words.push_back(text.substr(0, end));
        text.remove_prefix(end + separator.size());
      }
      words.push_back(text);
    });
  }
};

}  // namespace

OpTable string_cut_ops() {
  return table<StringStrip, StringLength, Substr, StringSplit, StringSplitV2>;
}

}  // namespace tailrace
