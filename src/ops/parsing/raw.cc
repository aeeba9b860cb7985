// Strings of bytes to numbers, or to other bytes.

#include <algorithm>

#include "formats/compression.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

struct DecodeRaw : EachString {
  static constexpr auto signature =
      "DecodeRaw(bytes: string) -> (output: out_type); "
      "out_type: type in [float16, float32, float64, int32, uint16, uint8, int16, int8, int64, "
      "complex, bool, bfloat16]; "
      "little_endian: bool = true";
  DType dtype = attr<DType>("out_type");

  int64_t numbers_in(int64_t length) const {
    const auto size = static_cast<int64_t>(size_of(dtype));
    require(length % size == 0, "{} bytes are not a whole number of {} values", length, dtype);
    return length / size;
  }
  // Each string is cut to `length`, or extended with zeros.
  void decode(Call& c, const Tensor& input, int64_t length) const {
    Tensor result(dtype, input.shape() + Shape{numbers_in(length)});
    const std::span bytes(static_cast<char*>(result.raw()), result.bytes().size());
    for (int64_t i = 0; i < input.size(); ++i) {
      const std::string_view text = input.data<String>()[i].view().substr(0, length);
      std::copy(text.begin(), text.end(), bytes.begin() + (i * length));
    }
    if (dtype == kBool) {
      for (char& byte : bytes) byte = static_cast<char>(byte != 0);
    }
    if (!attr<bool>("little_endian")) {
      const auto word = static_cast<int64_t>(size_of(dtype) / (kComplex.has(dtype) ? 2 : 1));
      for (auto at = bytes.begin(); at != bytes.end(); at += word) std::reverse(at, at + word);
    }
    c.set_output(0, std::move(result));
  }
  static Shape shape(const Fact& input) { return input.shape + Shape{kUnknown}; }
  void run(Call& c, const Tensor& input) const {
    const size_t length = input.size() > 0 ? input.data<String>()->size() : 0;
    for (const String& text : input.values<String>()) {
      require(text.size() == length, "the strings differ in length: {} and {} bytes", length,
              text.size());
    }
    decode(c, input, static_cast<int64_t>(length));
  }
};

struct DecodePaddedRaw : DecodeRaw {
  static constexpr auto signature =
      "DecodePaddedRaw(input_bytes: string, const fixed_length: int32) -> (output: out_type); "
      "out_type: type in [float16, float32, float64, int32, uint16, uint8, int16, int8, int64, "
      "bfloat16]; "
      "little_endian: bool = true";

  Shape shape(const Fact& input, const Fact& fixed_length) const {
    with_rank(fixed_length.shape, 0, "fixed_length");
    const std::optional<int64_t> length = fixed_length.as_int();
    require(length.value_or(1) > 0, "fixed_length must be positive, not {}", length.value_or(1));
    return input.shape + Shape{length ? numbers_in(*length) : kUnknown};
  }
  void run(Call& c, const Tensor& input, const Tensor& length) const {
    decode(c, input, to_int(length));
  }
};

struct DecodeCompressed : EachString {
  static constexpr auto signature =
      "DecodeCompressed(bytes: string) -> (output: string); compression_type: string = ''";
  Compression compression = parse_compression(attr<std::string>("compression_type"));

  void run(Call& c) const {
    map(c, [&](std::string_view bytes) { return decompress(bytes, compression); });
  }
};

}  // namespace

OpTable raw_ops() { return table<DecodeRaw, DecodePaddedRaw, DecodeCompressed>; }

}  // namespace tailrace
