#include "formats/npy.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/arithmetic.h"
#include "formats/bytes.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr DTypes kNumPyTypes = kFloats | kFloat16 | kComplex | kIntegers | kBool;

char kind_of(DType dtype) {
  if (dtype == kBool) return 'b';
  if (kComplex.has(dtype)) return 'c';
  if (kSigned.has(dtype)) return 'i';
  return kUnsigned.has(dtype) ? 'u' : 'f';
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  void expect(std::string_view token) { check(accept(token)); }

  std::string_view quoted() {
    const bool is_double = accept("\"");
    if (!is_double) expect("'");
    const size_t end = rest_.find(is_double ? '"' : '\'');
    check(end != std::string_view::npos);
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  Shape shape() {
    Shape dims;
    expect("(");
    while (!accept(")")) {
      int64_t dim = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), dim);
      check(error == std::errc() && dim >= 0);
      rest_.remove_prefix(end - rest_.data());
      dims.push_back(dim);
      accept("L");  // Python 2 wrote long integers so.
      accept(",");
    }
    return dims;
  }

  void check(bool holds) const {
    require(holds, "the npy header is malformed at {:?}", rest_.substr(0, 20));
  }

 private:
  std::string_view rest_;
};

struct Header {
  std::string_view type;
  bool is_fortran = false;
  Shape shape = Shape::unknown();
};

Header parse_header(std::string_view text) {
  Header header;
  Literal literal(text);
  literal.expect("{");
  while (!literal.accept("}")) {
    const std::string_view key = literal.quoted();
    literal.expect(":");
    if (key == "descr") {
      require(!literal.accept("["), "the array is structured; save each field as its own array");
      header.type = literal.quoted();
    } else if (key == "shape") {
      header.shape = literal.shape();
    } else {
      literal.check(key == "fortran_order");
      header.is_fortran = literal.accept("True");
      if (!header.is_fortran) literal.expect("False");
    }
    literal.accept(",");
  }
  require(header.type.size() >= 2 && header.shape.has_rank(),
          "the npy header lacks a dtype or a shape");
  return header;
}

std::string utf8_of(std::string_view utf32, bool is_big_endian) {
  std::string text;
  for (ByteReader units{utf32, "a string"}; !units.rest.empty();) {
    const auto unit = units.number<uint32_t>();
    const auto code = static_cast<int32_t>(is_big_endian ? __builtin_bswap32(unit) : unit);
    require(utf8proc_codepoint_valid(code), "{:#x} is not a Unicode character", code);
    std::array<uint8_t, 4> encoded{};
    text.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(code, encoded.data()));
  }
  return text;
}

Tensor decode_elements(std::string_view type, const Shape& shape, std::string_view data) {
  const bool is_big_endian = type[0] == '>';
  const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
  const char kind = code[0];
  require(kind != 'O',
          "the array holds pickled Python objects; convert it with astype(bytes), astype(str) or "
          "a numeric dtype before saving it");
  int64_t width = -1;
  std::from_chars(code.data() + 1, code.data() + code.size(), width);
  DType dtype = (kind == 'S' || kind == 'U') && width >= 0 ? kString : kInvalid;
  for (DTypes left = kNumPyTypes; !left.empty(); left = left.rest()) {
    if (kind_of(left.first()) == kind && std::cmp_equal(size_of(left.first()), width)) {
      dtype = left.first();
    }
  }
  require(dtype != kInvalid, "no tensor has the NumPy dtype {:?}", type);
  if (kind == 'U') width = checked_mul(width, 4);
  const auto size = static_cast<size_t>(checked_mul(shape.elements(), width));
  require(data.size() >= size, "the array is truncated: {}{} takes {} bytes, but {} are left",
          dtype, shape, size, data.size());

  if (dtype == kString) {
    Tensor tensor(kString, shape);
    for (int64_t i = 0; width > 0 && i < tensor.size(); ++i) {
      const std::string_view raw = data.substr(i * width, width);
      const std::string text = kind == 'U' ? utf8_of(raw, is_big_endian) : std::string(raw);
      tensor.data<String>()[i] = std::string_view(text).substr(0, text.find_last_not_of('\0') + 1);
    }
    return tensor;
  }
  Tensor tensor = Tensor::from_bytes(dtype, shape, std::as_bytes(std::span(data).first(size)));
  if (is_big_endian) {
    const size_t part = kind == 'c' ? width / 2 : width;
    std::byte* bytes = tensor.bytes().data();
    for (size_t i = 0; i < size; i += part) std::reverse(bytes + i, bytes + i + part);
  }
  return tensor;
}

// The magic number, the version and the header, padded so that the elements are aligned.
std::string preamble(std::string_view type, const Shape& shape) {
  constexpr int64_t kBeforeHeader = 10;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   type, joined(shape), shape.rank() == 1 ? "," : "");
  header.resize(round_up(kBeforeHeader + std::ssize(header) + 1, 64) - kBeforeHeader, ' ');
  header.back() = '\n';
  std::string bytes(kMagic);
  bytes += {'\1', '\0'};
  append_number(bytes, static_cast<uint16_t>(header.size()));
  return bytes + header;
}

std::string encode_strings(const Tensor& tensor) {
  size_t width = 1;
  for (const String& text : tensor.values<String>()) width = std::max(width, text.size());
  std::string bytes = preamble(fmt::format("|S{}", width), tensor.shape());
  for (const String& text : tensor.values<String>()) {
    require(!text.view().ends_with('\0'), "npy cannot hold a string that ends in a NUL byte");
    bytes.append(text.view()).append(width - text.size(), '\0');
  }
  return bytes;
}

}  // namespace

bool is_npz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Tensor decode_npy(std::string_view bytes) {
  require(is_npy(bytes), "the contents are not in NumPy's npy format");
  ByteReader reader{bytes.substr(kMagic.size()), "the npy header"};
  const int version = reader.number<uint8_t>();
  require(version >= 1 && version <= 3, "npy version {} is not one of 1, 2 and 3", version);
  reader.take(1);
  const uint32_t length = version == 1 ? reader.number<uint16_t>() : reader.number<uint32_t>();
  const Header header = parse_header(reader.take(length));
  if (!header.is_fortran) return decode_elements(header.type, header.shape, reader.rest);
  Ints reversal(header.shape.rank());
  std::iota(reversal.rbegin(), reversal.rend(), 0);
  return transposed(decode_elements(header.type, permuted(header.shape, reversal), reader.rest),
                    reversal);
}

std::string encode_npy(const Tensor& tensor) {
  if (tensor.dtype() == kString) return encode_strings(tensor);
  require(tensor && is_plain(tensor.dtype()), "npy cannot hold a {} tensor", tensor.dtype());
  const bool is_narrow_float = (kFloat8s | kBFloat16).has(tensor.dtype());
  const DType dtype = is_narrow_float ? kFloat32 : storage_dtype(tensor.dtype());
  const size_t size = size_of(dtype);
  std::string bytes =
      preamble(fmt::format("{}{}{}", size == 1 ? '|' : '<', kind_of(dtype), size), tensor.shape());
  bytes += as_text(tensor.cast(dtype).bytes());
  return bytes;
}

}  // namespace tailrace
