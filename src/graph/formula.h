#pragma once

#include <initializer_list>

#include "graph/fact.h"
#include "tailrace/attr.h"

// Writing new nodes as expressions, for gradient rules and for the planner's rewrites:
//
//     Value slope = 1 - op("Square", {y});

namespace tailrace {

struct Node;

/// One output of a node.
struct Value {
  explicit operator bool() const { return node != nullptr; }
  const Fact& fact() const;
  DType dtype() const { return fact().dtype; }
  const Shape& shape() const { return fact().shape; }
  friend bool operator==(const Value&, const Value&) = default;

  Node* node = nullptr;
  int index = 0;
};

using Values = std::vector<Value>;

/// What is given for one input of a signature. A number, or Ints, becomes a constant of the dtype
/// that the signature and the other operands call for, or else of int32 or float32.
struct Operand {
  Operand(Value value);
  Operand(Values list);
  Operand(Tensor constant);
  Operand(int64_t number);
  Operand(int number) : Operand(int64_t{number}) {}
  Operand(double number);
  Operand(const Ints& numbers);
  Operand(const Operand& other);
  Operand& operator=(const Operand&) = delete;
  ~Operand();

  Values values;
  Tensor literal;
  bool adapts = false;
};

/// Adds a node to the graph of the current Builder, and returns its first output or all of them.
Value op(std::string_view type, std::initializer_list<Operand> inputs, const Attrs& attrs = {});
Values multi_op(std::string_view type, std::initializer_list<Operand> inputs,
                const Attrs& attrs = {});

Value constant(Tensor value);
/// A scalar of any numeric dtype.
Value constant(double value, DType dtype);

/// AddV2, Sub, Mul, RealDiv (for integers, FloorDiv) and Neg.
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator-(Value a);

/// The gradient with respect to one tensor: none, a dense one, or, if it has `indices`, one that is
/// zero outside those rows of a tensor of `dense_shape`. An index may occur more than once.
struct Gradient {
  Gradient() = default;
  Gradient(Value dense) : values(dense) {}
  Gradient(Value rows, Value row_indices, Value whole_shape)
      : values(rows), indices(row_indices), dense_shape(whole_shape) {}

  explicit operator bool() const { return static_cast<bool>(values); }
  Value dense() const;

  Value values;
  Value indices;
  Value dense_shape;
};

/// A gradient for each input tensor of a node. Those left off at the end are none.
using Grads = std::vector<Gradient>;

/// What a gradient rule works from. Indices count tensors, so a list takes several.
class Backprop {
 public:
  Backprop() = default;
  Backprop(const Backprop&) = delete;
  Backprop& operator=(const Backprop&) = delete;
  virtual ~Backprop() = default;

  virtual int num_inputs() const = 0;
  virtual int num_outputs() const = 0;
  /// The forward node's inputs and outputs.
  virtual Value x(int index) = 0;
  virtual Value y(int index) = 0;
  /// The gradient with respect to an output as it arrived: perhaps none, perhaps sparse.
  virtual Gradient incoming(int index) = 0;
  /// The same as a dense tensor, of zeros if none arrived.
  virtual Value dy(int index) = 0;
  /// Whether the gradient with respect to an input is of any use. A rule may skip it if not.
  virtual bool wants(int index) const = 0;
  /// Names this backward pass among those of the graph, for state that must not be shared by two.
  virtual std::string source() const = 0;

  Value x() { return x(0); }
  Value y() { return y(0); }
  Value dy() { return dy(0); }
  /// The inputs [begin, end).
  Values xs(int begin, int end);
  Values dys();
};

}  // namespace tailrace
