#include "cli/json.h"

#include <algorithm>
#include <cmath>

#include "cli/json_feed.h"
#include "formats/text.h"
#include "tensor/print.h"
#include "tensor/tensors.h"

namespace tailrace::cli::json {
namespace {

std::string enclosed(const std::vector<std::string>& items, char open, char close) {
  constexpr size_t kLongestLine = 80;
  const std::string line = joined(items);
  if (line.size() <= kLongestLine && line.find('\n') == std::string::npos)
    return open + line + close;
  std::string lines;
  for (const char c : "\n" + joined(items, ",\n"))
    lines.append(1, c).append(c == '\n' ? 2 : 0, ' ');
  return open + lines + '\n' + close;
}

std::string element(const Tensor& value) {
  if (value.dtype() == kString) {
    const std::string_view bytes = value.item<String>();
    return is_utf8(bytes) ? text(bytes) : fmt::format(R"({{"b64": "{}"}})", to_base64(bytes));
  }
  if (kComplex.has(value.dtype())) {
    return values(
        Tensor::from_bytes(value.dtype() == kComplex64 ? kFloat32 : kFloat64, {2}, value.bytes()));
  }
  require(!kHandles.has(value.dtype()), "a tensor of dtype {} has no form in JSON", value.dtype());
  if (!(kFloats | kHalves | kFloat8s).has(value.dtype())) return element_text(value, 0);
  const double number = to_double(value);
  if (std::isnan(number)) return R"("NaN")";
  if (std::isinf(number)) return number > 0 ? R"("Infinity")" : R"("-Infinity")";
  const std::string digits = element_text(value, 0);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

std::string list(const std::vector<std::string>& items) { return enclosed(items, '[', ']'); }

std::string object(const Members& members) {
  std::vector<std::string> items;
  for (const auto& [key, value] : members) items.push_back(text(key) + ": " + value);
  return enclosed(items, '{', '}');
}

std::string shape(const Shape& dims) {
  if (!dims.has_rank()) return "null";
  std::vector<std::string> items;
  for (const int64_t dim : dims) items.push_back(dim == kUnknown ? "null" : std::to_string(dim));
  return list(items);
}

std::string tensors(const std::map<std::string, Output>& named) {
  std::vector<std::string> items;
  for (const auto& [name, tensor] : named) {
    items.push_back(object({{"name", text(name)},
                            {"tensor", text(tensor.name())},
                            {"dtype", text(to_string(tensor.dtype()))},
                            {"shape", shape(tensor.shape())}}));
  }
  return list(items);
}

std::string values(const Tensor& tensor) {
  if (tensor.rank() == 0) return element(tensor);
  std::vector<std::string> items;
  for (int64_t i = 0; i < tensor.dim(0); ++i) items.push_back(values(row(tensor, i)));
  return tensor.rank() == 1 ? "[" + joined(items) + "]" : list(items);
}

}  // namespace tailrace::cli::json
