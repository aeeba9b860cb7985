#include "ops/string/summarize.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tailrace {
namespace {

// With few digits where those read back as the same number, and else with enough for any.
template <class T>
std::string real_text(T value) {
  if (std::isnan(value)) return std::signbit(value) ? "-nan" : "nan";
  const std::string text = fmt::format("{:.{}g}", value, std::numeric_limits<T>::digits10);
  T read = 0;
  std::from_chars(text.data(), text.data() + text.size(), read);
  return read == value ? text : fmt::format("{:.{}g}", value, std::numeric_limits<T>::max_digits10);
}

// As in C, but bytes beyond ASCII stay, so that UTF-8 remains readable.
std::string escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (const size_t at = kSpecial.find(letter); at != std::string_view::npos) {
      result += {'\\', kLetters[at]};
    } else if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\{:03o}", byte);
    } else {
      result += letter;
    }
  }
  return result;
}

struct Printer {
  Printer(const Tensor& tensor, int64_t most, bool quotes)
      : shape(tensor.shape()),
        flat(tensor.reshaped({tensor.size()})),
        limit(most < 0 ? tensor.size() : std::min(most, tensor.size())),
        quotes_strings(quotes) {}

  std::string element(int64_t index) const {
    const Tensor item = row(flat, index);
    const DType dtype = item.dtype();
    if (dtype == kString) {
      return fmt::format("{0}{1}{0}", quotes_strings ? "\"" : "", escaped(item.item<String>()));
    }
    if (kHandles.has(dtype)) {
      return fmt::format("<{}>", item.item<Handle>() ? item.item<Handle>()->describe() : "empty");
    }
    if (kComplex.has(dtype)) {
      const Complex128 value = item.cast(kComplex128).item<Complex128>();
      return fmt::format("({:g},{:g})", value.real(), value.imag());
    }
    if (dtype == kFloat64) return real_text(item.item<double>());
    if ((kFloat32 | kHalves | kFloat8s).has(dtype))
      return real_text(item.cast(kFloat32).item<float>());
    if (dtype == kUInt64) return std::to_string(item.item<uint64_t>());
    return std::to_string(item.cast(kInt64).item<int64_t>());
  }

  void print_start(int axis, int64_t& next) {
    const bool is_last = axis == shape.rank() - 1;
    for (int64_t i = 0; i < shape[axis]; ++i) {
      if (next == limit) {
        if (is_last && axis > 0) text += "...";
        return;
      }
      if (is_last) {
        text += (i > 0 ? " " : "") + element(next++);
      } else {
        text += '[';
        print_start(axis + 1, next);
        text += ']';
      }
    }
  }

  // `index` counts the blocks of the axes before `axis`.
  void print_ends(int axis, int64_t index) {
    if (axis == shape.rank()) {
      text += element(index);
      return;
    }
    const int inner = shape.rank() - axis - 1;
    const std::string gap = std::string(inner, '\n') + std::string(inner > 0 ? axis + 1 : 1, ' ');
    const int64_t count = shape[axis];
    text += '[';
    for (int64_t i = 0; i < count; ++i) {
      const bool skips = i == limit && count - limit > limit;
      if (i > 0 || skips) text += gap;
      if (skips) {
        text += "...";
        i = count - limit - 1;
      } else {
        print_ends(axis + 1, (index * count) + i);
      }
    }
    text += ']';
  }

  std::string scalar() const { return limit > 0 ? element(0) : "..."; }

  Shape shape;
  Tensor flat;
  int64_t limit;
  bool quotes_strings;
  std::string text;
};

}  // namespace

std::string summarize_start(const Tensor& tensor, int64_t limit) {
  Printer printer(tensor, limit, false);
  if (tensor.rank() == 0) return printer.scalar();
  int64_t shown = 0;
  printer.print_start(0, shown);
  return printer.text + (shown < tensor.size() ? "..." : "");
}

std::string summarize_ends(const Tensor& tensor, int64_t limit) {
  Printer printer(tensor, limit, true);
  if (tensor.rank() == 0) return printer.scalar();
  printer.print_ends(0, 0);
  return printer.text;
}

}  // namespace tailrace
