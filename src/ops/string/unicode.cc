// Strings to code points, back, and from one encoding to another.

#include <algorithm>

#include "ops/string/encoding.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

constexpr int32_t kLastCodePoint = 0x10FFFF;

struct Unicode : Op {
  std::string errors = attr<std::string>("errors");
  int64_t replacement = attr<int64_t>("replacement_char");
  bool replaces_controls = attr<bool>("replace_control_characters", false);
  std::string output_encoding = attr<std::string>("output_encoding", "");
  int unit = output_encoding == "UTF-8" ? 1 : (output_encoding == "UTF-16-BE" ? 2 : 4);

  void check() const {
    require(replacement >= 0 && replacement <= kLastCodePoint,
            "replacement_char {} is not a code point", replacement);
  }
  bool is_refused_control(int32_t point) const {
    return replaces_controls && point >= 0 && point < ' ';
  }
  // The code point to give for one that was read, if any.
  std::optional<int32_t> mended(int32_t point, int64_t position) const {
    if (point != kMalformed && !is_refused_control(point)) return point;
    require(point != kMalformed || errors != "strict", "the text is malformed at position {}",
            position);
    if (errors == "ignore") return std::nullopt;
    return static_cast<int32_t>(replacement);
  }
  static Grads gradient() { return {}; }
};

struct UnicodeDecode : Unicode {
  static constexpr auto signature =
      "UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: int32); "
      "input_encoding: string; errors: string in ['strict', 'replace', 'ignore'] = 'replace'; "
      "replacement_char: int = 65533; replace_control_characters: bool = false; "
      "Tsplits: type in [int32, int64] = int64";

  static Shapes shape(const Fact& input) {
    return {{add_dims(input.shape.elements(), 1)}, {kUnknown}, {kUnknown}};
  }
  Kernel kernel() const {
    return [this, decoder = TextDecoder(attr<std::string>("input_encoding"))](Call& c) {
      Ints splits = {0};
      std::vector<int32_t> points;
      Ints starts;
      for (const String& text : c.input(0).values<String>()) {
        decoder.decode(text, [&](int32_t read, int64_t offset) {
          if (const std::optional<int32_t> point = mended(read, offset)) {
            points.push_back(*point);
            starts.push_back(offset);
          }
        });
        splits.push_back(std::ssize(points));
      }
      c.set_output(0, from_ints(splits, c.site().dtype()));
      c.set_output(1, Tensor::vector(points));
      if (c.num_outputs() > 2) c.set_output(2, from_ints(starts));
    };
  }
};

struct UnicodeDecodeWithOffsets : UnicodeDecode {
  static constexpr auto signature =
      "UnicodeDecodeWithOffsets(input: string) -> (row_splits: Tsplits, char_values: int32, "
      "char_to_byte_starts: int64); input_encoding: string; "
      "errors: string in ['strict', 'replace', 'ignore'] = 'replace'; "
      "replacement_char: int = 65533; replace_control_characters: bool = false; "
      "Tsplits: type in [int32, int64] = int64";
};

struct UnicodeTranscode : Unicode {
  static constexpr auto signature =
      "UnicodeTranscode(input: string) -> (output: string); input_encoding: string; "
      "output_encoding: string in ['UTF-8', 'UTF-16-BE', 'UTF-32-BE']; "
      "errors: string in ['strict', 'replace', 'ignore'] = 'replace'; "
      "replacement_char: int = 65533; replace_control_characters: bool = false";

  static Shape shape(const Fact& input) { return input.shape; }
  Kernel kernel() const {
    return [this, decoder = TextDecoder(attr<std::string>("input_encoding"))](Call& c) {
      EachString::map(c, [&](std::string_view text) {
        std::string result;
        decoder.decode(text, [&](int32_t read, int64_t offset) {
          require(errors != "strict" || !is_refused_control(read),
                  "the text has a control character at position {}", offset);
          if (const auto point = mended(read, offset)) append_code_point(result, *point, unit);
        });
        return result;
      });
    };
  }
};

struct UnicodeEncode : Unicode {
  static constexpr auto signature =
      "UnicodeEncode(input_values: int32, input_splits: Tsplits) -> (output: string); "
      "errors: string in ['ignore', 'replace', 'strict'] = 'replace'; "
      "output_encoding: string in ['UTF-8', 'UTF-16-BE', 'UTF-32-BE']; "
      "replacement_char: int = 65533; Tsplits: type in [int32, int64] = int64";

  static Shape shape(const Fact& values, const Fact& splits) {
    with_rank(values.shape, 1, "input_values");
    const int64_t count = with_rank(splits.shape, 1, "input_splits")[0];
    require(count != 0, "input_splits is empty");
    return {count == kUnknown ? kUnknown : count - 1};
  }
  bool is_encodable(int32_t point) const {
    const bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    const bool is_noncharacter = (point >= 0xFDD0 && point <= 0xFDEF) || point % 0x10000 >= 0xFFFE;
    // TensorFlow counts a noncharacter as an error, but writes it when errors are ignored.
    return point >= 0 && point <= kLastCodePoint && !is_surrogate &&
           (!is_noncharacter || attr<std::string>("errors") == "ignore");
  }
  void run(Call& c, const Tensor& values, const Tensor& input_splits) const {
    const Ints splits = to_ints(input_splits);
    require(splits[0] == 0 && splits.back() == values.size() &&
                std::is_sorted(splits.begin(), splits.end()),
            "input_splits must rise from 0 to {}, but is {}", values.size(), input_splits);
    auto* out = c.out<String>();
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      std::string text;
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
        const int32_t given = values.data<int32_t>()[i];
        const std::optional<int32_t> point = mended(is_encodable(given) ? given : kMalformed, i);
        if (point) append_code_point(text, *point, unit);
      }
      out[row] = text;
    }
  }
};

}  // namespace

OpTable unicode_ops() {
  return table<UnicodeDecode, UnicodeDecodeWithOffsets, UnicodeTranscode, UnicodeEncode>;
}

}  // namespace tailrace
