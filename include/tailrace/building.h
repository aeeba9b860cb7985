#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/graph.h"

// Building graphs as TensorFlow's Python API does: with scopes, literals, operators, and the same
// names. tailrace/ops.h has a typed function for each op. Graph::add heeds none of these scopes.

namespace tailrace {

class Variable;

/// What an op may be given: a tensor of the graph, a variable, a list of tensors, or a literal.
/// Numbers take the dtype that the op's other inputs call for, and else int32 or float32.
class Input {
 public:
  Input(Output output) : outputs_{std::move(output)} {}
  Input(const Operation& operation) : Input(operation.output()) {}
  Input(const Variable& variable);
  Input(std::vector<Output> list) : outputs_(std::move(list)), is_list_(true) {}
  Input(std::initializer_list<Output> list) : Input(std::vector(list)) {}

  Input(Tensor constant) : literal_(std::move(constant)) {}
  template <std::same_as<bool> Bool>
  Input(Bool flag) : Input(Tensor::scalar(flag)) {}
  Input(const char* text) : Input(Tensor::scalar(text)) {}
  Input(const std::string& text) : Input(Tensor::scalar(text)) {}

  Input(int number) : Input(std::int64_t{number}) {}
  Input(std::int64_t number) : literal_(Tensor::scalar(number)), adapts_(true) {}
  Input(double number) : literal_(Tensor::scalar(number)), adapts_(true) {}
  Input(const std::vector<std::int64_t>& numbers)
      : literal_(Tensor::vector(numbers)), adapts_(true) {}
  Input(const std::vector<double>& numbers) : literal_(Tensor::vector(numbers)), adapts_(true) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Input(std::initializer_list<Number> numbers)
      : Input(std::vector<std::conditional_t<std::is_integral_v<Number>, std::int64_t, double>>(
            numbers.begin(), numbers.end())) {}
  /// The vector of its dimensions.
  Input(const Shape& shape) : Input(std::vector(shape.begin(), shape.end())) {}

 private:
  friend class OpBuilder;

  std::vector<Output> outputs_;
  Tensor literal_;
  bool is_list_ = false;
  bool adapts_ = false;
};

/// Adds an operation under the calling thread's scopes, to the graph of its inputs or, if they are
/// all literals, to the current graph. Its name, by default its type, is made unique.
Operation build(std::string_view type, const std::vector<Input>& inputs, const Attrs& attrs = {},
                std::string_view name = {});

/// A tensor as it is, or a literal as a new Const, of `dtype` if that is given.
Output to_output(const Input& input, DType dtype = DType::kInvalid, std::string_view name = {});

/// A NoOp that runs them all.
Operation group(const std::vector<Operation>& operations, std::string_view name = {});

/// Division of integers rounds down.
Output operator+(const Input& a, const Input& b);
Output operator-(const Input& a, const Input& b);
Output operator*(const Input& a, const Input& b);
Output operator/(const Input& a, const Input& b);
Output operator-(const Input& a);
Output operator<(const Input& a, const Input& b);
Output operator<=(const Input& a, const Input& b);
Output operator>(const Input& a, const Input& b);
Output operator>=(const Input& a, const Input& b);

/// The base of the scopes. Each holds for the calling thread while it lives, and they must end in
/// the reverse order of their beginnings. All but GraphScope apply to the current graph.
class BuildScope {
 public:
  BuildScope(const BuildScope&) = delete;
  BuildScope& operator=(const BuildScope&) = delete;

 protected:
  explicit BuildScope(const Graph& graph);
  ~BuildScope();
};

/// Makes a graph the current one.
class GraphScope : BuildScope {
 public:
  explicit GraphScope(const Graph& graph) : BuildScope(graph) {}
};

/// Throws FAILED_PRECONDITION outside every GraphScope.
Graph current_graph();

/// Puts `name/`, made unique, before the names of new operations. A name that ends in a slash is
/// entered as it is, from the root; an empty one is the root.
class NameScope : BuildScope {
 public:
  explicit NameScope(std::string_view name);
  /// As in "outer/inner_1/".
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// New operations run only after these, as well as after those of the scopes around it. With
/// std::nullopt they wait for none.
class ControlDependencies : BuildScope {
 public:
  explicit ControlDependencies(const std::vector<Operation>& operations);
  explicit ControlDependencies(std::nullopt_t none);
};

/// New operations ask for this device, such as "/cpu:1".
class DeviceScope : BuildScope {
 public:
  explicit DeviceScope(std::string device);
};

/// With this, the random operations built from now on give the same numbers in every Session.
void set_random_seed(const Graph& graph, std::int64_t seed);

/// What tailrace/ops.h is written with. Not for use by programs.
namespace ops::detail {

Operation call(std::string_view type, std::initializer_list<const Input*> inputs,
               const Attrs& attrs, std::string_view name);
std::vector<Output> results(const Operation& operation, int index);

template <class T>
void set(Attrs& attrs, std::string_view name, const std::optional<T>& value) {
  if (value) attrs.set(name, *value);
}

}  // namespace ops::detail
}  // namespace tailrace
