#include "cli/literal.h"

#include <algorithm>
#include <charconv>

#include "formats/text.h"
#include "tensor/print.h"
#include "tensor/strided_copy.h"

namespace tailrace::cli {
namespace {

template <class T>
Tensor parse_number(std::string_view word, DType dtype) {
  T number{};
  const bool has_plus = word.starts_with('+') && !word.starts_with("+-");
  const auto [end, error] = std::from_chars(word.begin() + (has_plus ? 1 : 0), word.end(), number);
  Tensor value = Tensor::scalar(number).cast(dtype);
  const bool fits = !std::is_integral_v<T> || value.cast(dtype_of<T>).template item<T>() == number;
  require(error == std::errc() && end == word.end() && fits, "'{}' is not a value of {}", word,
          dtype);
  return value;
}

class Parser {
 public:
  Parser(std::string_view text, DType dtype) : rest_(text), dtype_(dtype) {}

  Tensor whole() {
    Tensor value = item(0);
    take(' ');
    require(rest_.empty(), "unexpected '{}' after the value", rest_);
    return value;
  }

 private:
  bool take(char wanted) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool is_next = rest_.starts_with(wanted);
    if (is_next) rest_.remove_prefix(1);
    return is_next;
  }

  Tensor item(int depth) {
    require(depth <= Shape::kMaxRank, "the lists nest too deeply");
    if (!take('[')) return dtype_ == kString ? quoted() : number();
    std::vector<Tensor> items;
    while (!take(']')) {
      require(!rest_.empty(), "a list is not closed");
      items.push_back(item(depth + 1));
      merge(items[0].shape(), items.back().shape(), "the shapes of a list's items");
      take(',');
    }
    return stacked(items, dtype_, items.empty() ? Shape() : items[0].shape());
  }

  Tensor number() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" ,[]\t\r\n"));
    rest_.remove_prefix(word.size());
    return parse_scalar(word, dtype_);
  }

  Tensor quoted() {
    require(take('"'), "expected a string in double quotes at '{}'", rest_);
    std::string text;
    for (; !rest_.starts_with('"'); rest_.remove_prefix(1)) {
      if (rest_.starts_with("\\\"") || rest_.starts_with("\\\\")) rest_.remove_prefix(1);
      require(!rest_.empty(), "a string is not closed");
      text += rest_[0];
    }
    rest_.remove_prefix(1);
    return Tensor::scalar(text);
  }

  std::string_view rest_;
  DType dtype_;
};

// `width` is the least for an element, and grows to that of the widest.
std::string format_nested(const Tensor& tensor, bool abridges, int depth, size_t& width) {
  if (tensor.rank() == 0) {
    constexpr size_t kLongestString = 1000;
    std::string text = element_text(tensor, depth == 0 ? std::string::npos : kLongestString);
    if (depth < 2 || tensor.dtype() == kString) return text;
    width = std::max(width, text.size());
    return std::string(width - text.size(), ' ') + text;
  }
  constexpr int64_t kAtEachEnd = 3;
  std::vector<std::string> items;
  for (int64_t i = 0; i < tensor.dim(0); ++i) {
    if (abridges && i == kAtEachEnd && tensor.dim(0) > 2 * kAtEachEnd) {
      items.emplace_back("...");
      i = tensor.dim(0) - kAtEachEnd;
    }
    items.push_back(format_nested(row(tensor, i), abridges, depth + 1, width));
  }
  return "[" + joined(items, tensor.rank() == 1 ? ", " : ",\n" + std::string(depth + 1, ' ')) + "]";
}

}  // namespace

Tensor parse_scalar(std::string_view word, DType dtype) {
  if (dtype == kBool && (word == "true" || word == "True")) return Tensor::scalar(true);
  if (dtype == kBool && (word == "false" || word == "False")) return Tensor::scalar(false);
  if (dtype == kUInt64) return parse_number<uint64_t>(word, dtype);
  if ((kIntegers | kQuantized | kBool).has(dtype)) return parse_number<int64_t>(word, dtype);
  return parse_number<double>(word, dtype);
}

Tensor parse_literal(std::string_view text, DType dtype) {
  if (dtype == kString && !text.starts_with('[')) return Tensor::scalar(text);
  require(dtype != kInvalid && !kHandles.has(dtype), "a literal cannot have the dtype {}", dtype);
  return Parser(text, dtype).whole();
}

Tensor parse_table(const std::vector<std::string>& lines, DType dtype) {
  std::vector<Tensor> all;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string_view rest = trimmed(lines[i]);
    if (rest.find_first_not_of(",; \t") == std::string_view::npos) continue;
    // With semicolons or tabs between the numbers a comma would be a decimal one, and is refused.
    const auto has = [&](char c) { return rest.find(c) != std::string_view::npos; };
    const char separator = has(';') ? ';' : has('\t') ? '\t' : has(',') ? ',' : ' ';
    try {
      std::vector<Tensor> numbers;
      while (!rest.empty()) {
        const size_t end = std::min(rest.find(separator), rest.size());
        std::string_view word = trimmed(rest.substr(0, end));
        if (word.size() > 1 && word.front() == '"' && word.back() == '"') {
          word = word.substr(1, word.size() - 2);
        }
        if (!word.empty() || separator != ' ') numbers.push_back(parse_scalar(word, dtype));
        rest.remove_prefix(std::min(end + 1, rest.size()));
      }
      // Or else a table that has lost its second column could pass for a vector.
      require(numbers.size() > 1 || separator == ' ', "its second number is missing");
      all.push_back(stacked(numbers, dtype, {}));
      require(all.back().size() == all[0].size(), "it has {} numbers, but the first row has {}",
              all.back().size(), all[0].size());
    } catch (const Error&) {
      rethrow_within(fmt::format("line {}", i + 1));
    }
  }
  require(!all.empty(), "there are no numbers in it");
  return stacked(all, dtype, all[0].shape());
}

std::string format_values(const Tensor& tensor, bool is_whole) {
  constexpr int64_t kMostPrintedWhole = 1000;
  if (tensor.size() == 0) return "[]";
  const bool abridges = !is_whole && tensor.size() > kMostPrintedWhole;
  size_t width = 0;
  if (tensor.rank() > 1) format_nested(tensor, abridges, 0, width);
  return format_nested(tensor, abridges, 0, width);
}

}  // namespace tailrace::cli
