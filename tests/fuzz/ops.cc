// Single ops with arbitrary attrs, shapes and values. An input is the text of an op case, so a
// finding can be pasted into a .cases file.

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/targets.h"
#include "graph/registry.h"
#include "ops/trial.h"

namespace tailrace::fuzz {
namespace {

using cases::Case;
using cases::Statement;

constexpr int64_t kMostElements = 600;

std::string spelled(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\' && c != '}';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
  }
  return quoted + "'";
}
std::string spelled(const String& text) { return spelled(text.view()); }
std::string spelled(const std::string& text) { return spelled(std::string_view(text)); }
std::string spelled(Complex128 z) { return fmt::format("{}{:+}j", z.real(), z.imag()); }
std::string spelled(float value) { return fmt::format("{:e}", value); }
std::string spelled(const Shape& shape) { return "shape" + to_string(shape); }
std::string spelled(const Tensor& tensor);
std::string spelled(const auto& value) { return fmt::format("{}", value); }

template <class T>
std::string all_spelled(const auto& values) {
  std::vector<std::string> items;
  for (const auto& value : values) items.push_back(spelled(static_cast<T>(value)));
  return joined(items);
}

std::string spelled(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const auto as = [&]<class T>(T) {
    return all_spelled<T>(tensor.cast(dtype_of<T>).template values<T>());
  };
  std::string elements;
  if (tensor.size() == 0) {
  } else if (dtype == kString) {
    elements = as(String());
  } else if (dtype == kBool) {
    elements = as(false);
  } else if (dtype == kUInt64) {
    elements = as(uint64_t{});
  } else if (kComplex.has(dtype)) {
    elements = as(Complex128());
  } else {
    elements = to_string(dtype).find("float") != std::string::npos ? as(0.0) : as(int64_t{});
  }
  return fmt::format("{}{}{{{}}}", dtype, tensor.shape(), elements);
}

// Calls `visit` with a value of the attribute's C++ type.
auto with_type_of(const Attr& attr, const auto& visit) {
  switch (attr.kind()) {
    case Attr::Kind::kString:
      return visit(std::string());
    case Attr::Kind::kFloat:
      return visit(0.F);
    case Attr::Kind::kBool:
      return visit(false);
    case Attr::Kind::kType:
      return visit(kInvalid);
    case Attr::Kind::kShape:
      return visit(Shape());
    case Attr::Kind::kTensor:
      return visit(Tensor());
    default:
      return visit(int64_t{});
  }
}

std::string text_of(const Statement& statement) {
  std::vector<std::string> inputs;
  for (const cases::Input& input : statement.inputs) {
    std::vector<std::string> operands;
    for (const cases::Operand& operand : input.operands) {
      const auto* name = std::get_if<std::string>(&operand);
      operands.push_back(name != nullptr ? *name : spelled(std::get<Tensor>(operand)));
    }
    inputs.push_back(input.is_list ? "[" + joined(operands) + "]" : operands[0]);
  }
  std::vector<std::string> attrs;
  for (const auto& entry : statement.attrs) {
    const Attr& attr = entry.second;
    attrs.push_back(entry.first + "=" + with_type_of(attr, [&]<class T>(const T&) {
                      return attr.is_list() ? "[" + all_spelled<T>(attr.as<std::vector<T>>()) + "]"
                                            : spelled(attr.as<T>());
                    }));
  }
  return fmt::format("{}{}{}({}; {})\n", joined(statement.names),
                     statement.names.empty() ? "" : " = ", statement.op, joined(inputs),
                     joined(attrs));
}

std::string text_of(const Case& test) {
  std::string text = "{\n";
  for (const Statement& statement : test.statements) text += "  " + text_of(statement);
  return text + "}\n";
}

void change(int64_t& value, Random& random) { value = odd_integer(value, random); }
void change(float& value, Random& random) { value = static_cast<float>(odd_real(random)); }
void change(bool& value, Random& /*random*/) { value = !value; }
void change(std::string& value, Random& random) { mutate_bytes(value, random); }
void change(DType& value, Random& random) { value = static_cast<DType>(1 + below(23, random)); }

void change(Shape& shape, Random& random) {
  Ints dims(shape.begin(), shape.end());
  const auto at = static_cast<int64_t>(below(dims.size(), random));
  const size_t way = dims.empty() ? 0 : below(8, random);
  if (way == 0) {
    dims.insert(dims.begin() + at, below(8, random) == 0 ? 9 : 1,
                static_cast<int64_t>(below(3, random)));
  } else if (way == 1) {
    dims.erase(dims.begin() + at);
  } else {
    dims[at] = way == 2 ? 0 : std::max<int64_t>(odd_integer(dims[at], random), 0);
  }
  shape = Shape(dims);
}

Tensor refilled(const Tensor& tensor, const Shape& shape) {
  require(shape.elements() <= kMostElements, "too large to spell");
  Tensor result(tensor.dtype(), shape);
  for (int64_t i = 0; i < result.size() && tensor.size() > 0; ++i) {
    copy_elements(tensor, i % tensor.size(), result, i, 1);
  }
  return result;
}

void change(Tensor& tensor, Random& random) {
  if (tensor.size() == 0 || below(3, random) == 0) {
    Shape shape = tensor.shape();
    change(shape, random);
    tensor = refilled(tensor, shape);
    return;
  }
  const auto at = static_cast<int64_t>(below(tensor.size(), random));
  Tensor value;
  if (tensor.dtype() == kString) {
    std::string text = tensor.data<String>()[at].str();
    change(text, random);
    value = Tensor::scalar(text);
  } else if (kIntegers.has(tensor.dtype())) {
    value = Tensor::scalar(odd_integer(to_ints(tensor)[at], random));
  } else {
    value = Tensor::scalar(odd_real(random));
  }
  value = value.cast(tensor.dtype());
  below(5, random) == 0 ? fill(tensor, value) : copy_elements(value, 0, tensor, at, 1);
}

void change_attr(Statement& statement, Random& random) {
  const auto& rules = op_named(statement.op).signature().attrs;
  if (rules.empty()) return;
  const AttrRule& rule = rules[below(rules.size(), random)];
  const Attr* given = statement.attrs.find(rule.name);
  const std::optional<Attr> old = given != nullptr ? *given : rule.default_value;
  if (const auto& allowed = rule.allowed_strings; !allowed.empty() && !rule.is_list) {
    statement.attrs.set(rule.name, allowed[below(allowed.size(), random)]);
  } else if (old) {
    statement.attrs.set(rule.name, with_type_of(*old, [&]<class T>(T item) {
                          if (!old->is_list()) {
                            change(item = old->as<T>(), random);
                            return Attr(item);
                          }
                          auto list = old->as<std::vector<T>>();
                          if (list.empty()) return Attr(Ints{1, 1});
                          const size_t at = below(list.size(), random);
                          change(item = list[at], random);
                          list[at] = item;
                          if (below(5, random) == 0)
                            list.resize(below(list.size() + 2, random), item);
                          return Attr(list);
                        }));
  }
}

// Inputs often have to agree, so some changes go to all of them at once.
void change_inputs(Case& test, Random& random) {
  std::vector<Tensor*> literals;
  for (Statement& statement : test.statements) {
    for (cases::Input& input : statement.inputs) {
      for (cases::Operand& operand : input.operands) {
        if (auto* tensor = std::get_if<Tensor>(&operand)) literals.push_back(tensor);
      }
    }
  }
  if (literals.empty()) return;
  Tensor& chosen = *literals[below(literals.size(), random)];
  const size_t way = below(10, random);
  if (way == 0) {
    const DType from = chosen.dtype();
    DType to = kInvalid;
    change(to, random);
    for (Tensor* tensor : literals) {
      if (tensor->dtype() == from) *tensor = tensor->cast(to);
    }
  } else if (way <= 2 && chosen.rank() > 0) {
    const int64_t from = chosen.dim(static_cast<int>(below(chosen.rank(), random)));
    const int64_t to = way == 1 ? 0 : odd_integer(from, random);
    for (Tensor* tensor : literals) {
      Ints dims(tensor->shape().begin(), tensor->shape().end());
      std::ranges::replace(dims, from, std::max<int64_t>(to, 0));
      *tensor = refilled(*tensor, Shape(dims));
    }
  } else {
    change(chosen, random);
  }
}

void mutate_case(std::string& text, Random& random) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    try {
      std::vector<Case> parsed = cases::parse(text);
      if (parsed.empty() || parsed[0].statements.empty()) return;
      auto& statements = parsed[0].statements;
      if (below(3, random) == 0) {
        change_attr(statements[below(statements.size(), random)], random);
      } else {
        change_inputs(parsed[0], random);
      }
      std::string changed = text_of(parsed[0]);
      if (changed == text) continue;
      text = std::move(changed);
      return;
    } catch (const Error&) {
      continue;  // There is no such cast, or no such shape.
    }
  }
}

bool prints(const Statement& statement) { return statement.op.starts_with("Print"); }

void run_case(std::string_view text) {
  for (const Case& test : cases::parse(text)) {
    if (std::ranges::any_of(test.statements, prints)) continue;
    // Unknown ranks take all input as far as the kernel, and the others try the shape rules.
    const auto other = static_cast<cases::Feeding>(text.size() % 4);
    const cases::Trial trial(test.statements,
                             text.size() % 3 == 0 ? other : cases::Feeding::kUnknownRanks);
    Session(trial.graph, confined()).run(trial.feeds, {}, {trial.last});
  }
}

template <class Visit>
void for_each_case(const std::string& pattern, const Visit& visit) {
  for (const std::string& file : test_files(pattern)) {
    for (const Case& test : cases::parse(file)) {
      if (std::ranges::none_of(test.statements, prints)) visit(test);
    }
  }
}

Inputs texts_of(const std::string& pattern) {
  Inputs texts;
  for_each_case(pattern, [&](const Case& test) { texts.push_back(text_of(test)); });
  return texts;
}

}  // namespace

Inputs case_graphs() {
  Inputs graphs;
  for_each_case("ops/*/*.cases", [&](const Case& test) {
    if (test.statements.back().code != Code::kOk || test.statements.size() < 3) return;
    graphs.push_back(
        cases::Trial(test.statements, cases::Feeding::kConstants).graph.to_graph_def());
  });
  return graphs;
}

Target op_target() {
  return {"ops", run_case, [] { return texts_of("ops/*/*.cases"); }, mutate_case, false};
}

Target example_target() {
  return {"example", run_case, [] { return texts_of("ops/parsing/*example.cases"); }, mutate_case,
          false};
}

}  // namespace tailrace::fuzz
