#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "ops/case.h"

namespace tailrace::cases {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The dtype in which literals of `dtype` are read, without loss.
DType reading_dtype(DType dtype) {
  const std::string_view name = to_string(dtype);
  if (name.starts_with("complex")) return DType::kComplex128;
  if (name.find("float") != std::string_view::npos) return DType::kFloat64;
  if (dtype == DType::kUInt64 || dtype == DType::kString || dtype == DType::kBool) return dtype;
  return DType::kInt64;
}

template <class T>
Attr list_of(const std::vector<Attr>& items) {
  std::vector<T> values;
  values.reserve(items.size());
  for (const Attr& item : items) values.push_back(item.as<T>());
  return values;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  std::vector<Case> file() {
    std::vector<Case> cases;
    for (skip_space(); !rest_.empty(); skip_space()) {
      Case& test = cases.emplace_back();
      test.is_block = accept("{");
      do {
        require(test.statements.empty() || test.statements.back().code == Code::kOk,
                "a statement that fails must end its block");
        require(!test.checks_gradient, "a statement with grad must end its block");
        test.checks_gradient = accept_word("grad");
        test.statements.push_back(statement());
      } while (test.is_block && !accept("}"));
    }
    return cases;
  }

 private:
  void skip_space() {
    for (bool in_comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
      if (rest_[0] == '\n') {
        ++line_;
        in_comment = false;
      } else if (rest_[0] == '#') {
        in_comment = true;
      } else if (!in_comment && rest_[0] != ' ') {
        return;
      }
    }
  }

  bool next_is(std::string_view token) {
    skip_space();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail(Code::kInvalidArgument, "expected {} at \"{}\"", wanted,
         rest_.substr(0, std::min<size_t>(rest_.find('\n'), 30)));
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(token);
  }

  std::string_view peek_word() {
    skip_space();
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)};
  }

  bool accept_word(std::string_view wanted) { return peek_word() == wanted && accept(wanted); }

  std::string word() {
    std::string found(peek_word());
    if (found.empty()) unexpected("a name");
    rest_.remove_prefix(found.size());
    return found;
  }

  // Reads items between commas, and then `close`.
  template <class ReadItem>
  void items(std::string_view close, ReadItem read) {
    if (accept(close)) return;
    do {
      read();
    } while (accept(","));
    expect(close);
  }

  template <class T>
  T number() {
    accept("+");
    T value{};
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) unexpected("a number");
    rest_ = {end, rest_.end()};
    return value;
  }

  char character() {
    if (rest_.empty() || rest_[0] == '\n') unexpected("a closing quote");
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  char escaped_character() {
    const char c = character();
    if (c == 'x') {
      const std::array digits{character(), character()};
      unsigned char byte = 0;
      const char* end = digits.data() + digits.size();
      if (std::from_chars(digits.data(), end, byte, 16).ptr != end) unexpected("two hex digits");
      return static_cast<char>(byte);
    }
    const size_t index = std::string_view("nrt\\'").find(c);
    require(index != std::string_view::npos, "unknown escape \\{}", c);
    return "\n\r\t\\'"[index];
  }

  // Adjacent literals join, so that a long one can span lines.
  std::string quoted() {
    std::string text;
    expect("'");
    do {
      for (char c = character(); c != '\''; c = character()) {
        text += c == '\\' ? escaped_character() : c;
      }
    } while (accept("'"));
    return text;
  }

  bool boolean() {
    if (accept_word("true")) return true;
    if (!accept_word("false")) unexpected("true or false");
    return false;
  }

  Complex128 complex() {
    const auto first = number<double>();
    if (accept("j")) return {0, first};
    if (!next_is("+") && !next_is("-")) return first;
    const auto second = number<double>();
    expect("j");
    return {first, second};
  }

  Shape shape() {
    expect("[");
    if (accept("...]")) return Shape::unknown();
    Shape dims;
    items("]", [&] { dims.push_back(accept("?") ? kUnknown : number<int64_t>()); });
    return dims;
  }

  void element(Tensor& tensor, int64_t i) {
    switch (tensor.dtype()) {
      case DType::kString:
        tensor.data<String>()[i] = quoted();
        break;
      case DType::kBool:
        tensor.data<bool>()[i] = boolean();
        break;
      case DType::kComplex128:
        tensor.data<Complex128>()[i] = complex();
        break;
      case DType::kFloat64:
        tensor.data<double>()[i] = number<double>();
        break;
      case DType::kUInt64:
        tensor.data<uint64_t>()[i] = number<uint64_t>();
        break;
      default:
        tensor.data<int64_t>()[i] = number<int64_t>();
    }
  }

  Tensor elements(DType dtype, const Shape& dims) {
    Tensor tensor(reading_dtype(dtype), dims);
    expect("{");
    const std::string_view start = rest_;
    const int start_line = line_;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (i > 0) expect(",");
      if (i > 0 && next_is("...")) {
        rest_ = start;
        line_ = start_line;
      }
      element(tensor, i);
    }
    if (!accept("}")) {
      const size_t dots = rest_.find("...}");
      require(dots < rest_.find('}'), "too many elements for the shape {}", to_string(dims));
      line_ += static_cast<int>(std::ranges::count(rest_.substr(0, dots), '\n'));
      rest_.remove_prefix(dots + 4);
    }
    return tensor.cast(dtype);
  }

  Attr attr_list() {
    std::vector<Attr> list;
    items("]", [&] { list.push_back(attr()); });
    switch (list.empty() ? Attr::Kind::kInt : list[0].kind()) {
      case Attr::Kind::kString:
        return list_of<std::string>(list);
      case Attr::Kind::kFloat:
        return list_of<float>(list);
      case Attr::Kind::kBool:
        return list_of<bool>(list);
      case Attr::Kind::kType:
        return list_of<DType>(list);
      case Attr::Kind::kShape:
        return list_of<Shape>(list);
      case Attr::Kind::kTensor:
        return list_of<Tensor>(list);
      default:
        return list_of<int64_t>(list);
    }
  }

  Attr attr() {
    if (accept("[")) return attr_list();
    if (next_is("'")) return quoted();
    if (accept_word("shape")) return shape();
    const std::string_view first = peek_word();
    if (first == "true" || first == "false") return boolean();
    if (first.empty() || first[0] <= '9' || first == "inf" || first == "nan") {
      const std::string_view spelling = rest_.substr(0, rest_.find_first_of(",])\n"));
      if (spelling.find_first_of(".en") != std::string_view::npos) return number<double>();
      return number<int64_t>();
    }
    const DType dtype = parse_dtype(word());
    if (next_is("[")) return elements(dtype, shape());
    return dtype;
  }

  Operand operand() {
    std::string name = word();
    if (!next_is("[")) return name;
    return elements(parse_dtype(name), shape());
  }

  Input input() {
    Input result{.is_list = accept("[")};
    const auto read = [&] { result.operands.push_back(operand()); };
    result.is_list ? items("]", read) : read();
    return result;
  }

  Expected expected() {
    if (accept_word("_")) return {};
    const DType dtype = parse_dtype(word());
    const Shape dims = shape();
    // A brace after white space opens the next block.
    if (!rest_.starts_with('{')) return {Tensor(dtype, dims), false};
    return {elements(dtype, dims)};
  }

  void outcome(Statement& result) {
    for (int i = 1; i <= static_cast<int>(Code::kUnauthenticated); ++i) {
      if (accept_word(to_string(static_cast<Code>(i)))) {
        result.code = static_cast<Code>(i);
        return;
      }
    }
    do {
      result.results.push_back(expected());
    } while (accept(","));
    if (accept("~")) result.tolerance = number<double>();
  }

  Statement statement() {
    Statement result{.op = word()};
    result.line = line_;
    if (!next_is("(")) {
      result.names.push_back(result.op);
      while (accept(",")) result.names.push_back(word());
      expect("=");
      result.op = word();
    }
    expect("(");
    if (!next_is(";") && !next_is(")")) {
      do {
        result.inputs.push_back(input());
      } while (accept(","));
    }
    if (!next_is(")")) expect(";");
    items(")", [&] {
      const std::string name = word();
      expect("=");
      result.attrs.set(name, attr());
    });
    if (accept("->")) outcome(result);
    return result;
  }

  std::string_view rest_;
  int line_ = 1;
};

}  // namespace

std::vector<Case> parse(std::string_view text) {
  Parser parser(text);
  try {
    return parser.file();
  } catch (const Error& error) {
    fail(Code::kInvalidArgument, "line {}: {}", parser.line(), error.what());
  }
}

}  // namespace tailrace::cases
