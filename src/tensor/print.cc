#include "tensor/print.h"

#include <algorithm>

#include "tensor/tensors.h"

namespace tailrace {

std::string element_text(const Tensor& element, size_t longest_string) {
  const DType dtype = element.dtype();
  if (dtype == kString) {
    const std::string_view text = element.item<String>();
    return fmt::format("{:?}{}", text.substr(0, longest_string),
                       text.size() > longest_string ? "..." : "");
  }
  if (kHandles.has(dtype)) {
    const auto& object = element.item<Handle>();
    return fmt::format("<{}>", object ? object->describe() : "empty");
  }
  if (dtype == kComplex64) {
    return fmt::format("{}{:+}j", element.item<Complex64>().real(),
                       element.item<Complex64>().imag());
  }
  if (dtype == kComplex128) {
    return fmt::format("{}{:+}j", element.item<Complex128>().real(),
                       element.item<Complex128>().imag());
  }
  if (dtype == kBool) return element.item<bool>() ? "true" : "false";
  if (dtype == kFloat64) return fmt::format("{}", element.item<double>());
  if (dtype == kFloat32) return fmt::format("{}", element.item<float>());
  if ((kHalves | kFloat8s).has(dtype)) return fmt::format("{:.5g}", to_double(element));
  if (dtype == kUInt64) return std::to_string(element.item<uint64_t>());
  return std::to_string(element.cast(kInt64).item<int64_t>());
}

std::string to_string(const Tensor& tensor, int64_t limit) {
  constexpr size_t kLongestString = 80;  // A string is often a whole encoded image.
  if (!tensor) return "no tensor";
  const Tensor flat = tensor.reshaped({tensor.size()});
  std::vector<std::string> items;
  for (int64_t i = 0; i < std::min(limit, flat.size()); ++i) {
    items.push_back(element_text(row(flat, i), kLongestString));
  }
  if (std::ssize(items) < flat.size()) items.emplace_back("...");
  return fmt::format("{}{} {{{}}}", tensor.dtype(), tensor.shape(), joined(items));
}

}  // namespace tailrace
