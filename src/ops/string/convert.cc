// Between strings and other values.

#include <algorithm>
#include <cmath>

#include "ops/string/summarize.h"
#include "ops/string/text.h"

namespace tailrace {
namespace {

// The attributes are those of a printf conversion, of which `fill` is the flag.
struct AsString : EachString {
  static constexpr auto signature =
      "AsString(input: T) -> (output: string); "
      "T: type in [reals, complex, bool, variant, string]; precision: int = -1; "
      "scientific: bool = false; shortest: bool = false; width: int = -1; fill: string = ''";
  static constexpr auto limits =
      "Width and precision are at most 65536. Variants are not supported.";
  static constexpr int64_t kWidest = 65536;
  int64_t precision = attr<int64_t>("precision");
  int64_t width = attr<int64_t>("width");
  bool scientific = attr<bool>("scientific");
  bool shortest = attr<bool>("shortest");
  std::string fill = attr<std::string>("fill");

  void check() const {
    const DType dtype = attr<DType>("T");
    if (dtype == kVariant || width > kWidest || precision > kWidest) {
      fail(Code::kUnimplemented, "{}", limits);
    }
    require(
        (kFloats | kHalves | kComplex).has(dtype) || !(scientific || shortest || precision >= 0),
        "precision, scientific and shortest do not apply to {}", dtype);
    require(!(scientific && shortest), "scientific and shortest cannot both be set");
    require(fill.size() <= 1 && fill.find_first_not_of(" +-0#") == std::string::npos,
            "fill must be empty or one of ' ', '+', '-', '0' and '#', not '{}'", fill);
  }
  std::string padded(std::string text, bool takes_sign, bool takes_zeros) const {
    if (takes_sign && (fill == " " || fill == "+") && !text.starts_with('-')) text.insert(0, fill);
    const size_t missing = std::max<int64_t>(width, std::ssize(text)) - text.size();
    if (fill == "0" && takes_zeros) return text.insert(text.starts_with('-') ? 1 : 0, missing, '0');
    return text.insert(fill == "-" ? text.size() : 0, missing, ' ');
  }
  std::string real(double value) const {
    const std::string format =
        fmt::format("{{:{}.{}{}}}", fill == "#" ? "#" : "", precision < 0 ? 6 : precision,
                    shortest     ? 'g'
                    : scientific ? 'e'
                                 : 'f');
    std::string text = fmt::format(fmt::runtime(format), value);
    // Where all significant digits come before the point, fmt adds a zero and printf does not.
    const int64_t digits = std::count_if(text.begin(), text.end(), [](char x) { return x >= '0'; });
    if (shortest && text.ends_with(".0") && digits > (precision < 0 ? 6 : precision))
      text.pop_back();
    return padded(std::move(text), true, std::isfinite(value));
  }
  template <class T, class F>
  static void spell(Call& c, const F& f) {
    const Tensor values = c.input(0).cast(dtype_of<T>);
    std::transform(values.data<T>(), values.data<T>() + values.size(), c.out<String>(), f);
  }
  void run(Call& c, const Tensor& input) const {
    const DType dtype = input.dtype();
    if (dtype == kString) {
      map(c, [&](std::string_view text) { return padded(std::string(text), false, false); });
    } else if (dtype == kBool) {
      spell<bool>(c, [](bool x) { return x ? "true" : "false"; });
    } else if (kUnsigned.has(dtype)) {
      spell<uint64_t>(c, [&](uint64_t x) { return padded(std::to_string(x), false, true); });
    } else if (kSigned.has(dtype)) {
      spell<int64_t>(c, [&](int64_t x) { return padded(std::to_string(x), true, true); });
    } else if (kComplex.has(dtype)) {
      spell<Complex128>(
          c, [&](Complex128 x) { return fmt::format("({},{})", real(x.real()), real(x.imag())); });
    } else {
      spell<double>(c, [&](double x) { return real(x); });
    }
  }
};

struct StringToNumber : EachString {
  static constexpr auto signature =
      "StringToNumber(string_tensor: string) -> (output: out_type); "
      "out_type: type in [float32, float64, int32, int64, uint32, uint64] = float32";

  static void run(Call& c, const Tensor& input) {
    Tensor& numbers = c.output();
    for (int64_t i = 0; i < input.size(); ++i) parse_element(input.data<String>()[i], numbers, i);
  }
};

struct StringFormat : Op {
  static constexpr auto signature =
      "StringFormat(inputs: T) -> (output: string); T: list(type) >= 0; template: string = '%s'; "
      "placeholder: string = '%s'; summarize: int = 3";

  // The text around the placeholders.
  std::vector<std::string_view> pieces() const {
    std::string_view rest = attr<std::string>("template");
    const auto& placeholder = attr<std::string>("placeholder");
    require(!placeholder.empty(), "the placeholder is empty");
    std::vector<std::string_view> result;
    for (size_t at = 0; (at = rest.find(placeholder)) != std::string_view::npos;) {
      result.push_back(rest.substr(0, at));
      rest.remove_prefix(at + placeholder.size());
    }
    result.push_back(rest);
    return result;
  }
  Shape shape(Facts inputs) const {
    const int64_t placeholders = std::ssize(pieces()) - 1;
    require(placeholders == inputs.size(), "the template has {} placeholders for {} inputs",
            placeholders, inputs.size());
    return {};
  }
  void run(Call& c, Tensors inputs) const {
    const std::vector<std::string_view> around = pieces();
    std::string text(around[0]);
    for (int i = 0; i < inputs.size(); ++i) {
      text += summarize_ends(inputs[i], attr<int64_t>("summarize"));
      text += around[i + 1];
    }
    *c.out<String>() = text;
  }
};

// The alphabet that is safe in URLs.
constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

struct EncodeBase64 : EachString {
  static constexpr auto signature =
      "EncodeBase64(input: string) -> (output: string); pad: bool = false";
  bool pads = attr<bool>("pad");

  void run(Call& c) const {
    map(c, [&](std::string_view bytes) {
      std::string text;
      unsigned bits = 0;
      unsigned count = 0;
      for (const char byte : bytes) {
        bits = (bits << 8U) | static_cast<uint8_t>(byte);
        for (count += 8; count >= 6; count -= 6) text += kBase64[(bits >> (count - 6)) & 63U];
      }
      if (count > 0) text += kBase64[(bits << (6 - count)) & 63U];
      while (pads && text.size() % 4 != 0) text += '=';
      return text;
    });
  }
};

struct DecodeBase64 : EachString {
  static constexpr auto signature = "DecodeBase64(input: string) -> (output: string)";

  static std::string decode(std::string_view text) {
    static constexpr auto kDigits = [] {
      std::array<uint8_t, 256> digits{};
      digits.fill(64);
      for (uint8_t i = 0; i < 64; ++i) digits[kBase64[i]] = i;
      return digits;
    }();
    if (text.size() % 4 == 0 && text.ends_with('='))
      text.remove_suffix(text.ends_with("==") ? 2 : 1);
    require(text.size() % 4 != 1, "base64 text cannot have {} characters", text.size());
    std::string bytes(text.size() * 3 / 4, '\0');
    char* out = bytes.data();
    unsigned bits = 0;
    unsigned count = 0;
    for (const char& letter : text) {
      const unsigned digit = kDigits[static_cast<uint8_t>(letter)];
      if (digit == 64) {
        invalid("{:?} at position {} is not web-safe base64, which has - and _ for + and /", letter,
                &letter - text.data());
      }
      bits = (bits << 6U) | digit;
      count += 6;
      if (count >= 8) *out++ = static_cast<char>(bits >> (count -= 8));
    }
    return bytes;
  }
  static void run(Call& c) { map(c, decode); }
};

}  // namespace

OpTable string_convert_ops() {
  return table<AsString, StringToNumber, StringFormat, EncodeBase64, DecodeBase64>;
}

}  // namespace tailrace
