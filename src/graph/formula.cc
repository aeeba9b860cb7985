#include "graph/formula.h"

#include "graph/builder.h"

namespace tailrace {

Operand::Operand(Value value) : values{value} {}
Operand::Operand(Values list) : values(std::move(list)) {}
Operand::Operand(Tensor constant) : literal(std::move(constant)) {}
Operand::Operand(int64_t number) : literal(Tensor::scalar(number)), adapts(true) {}
Operand::Operand(double number) : literal(Tensor::scalar(number)), adapts(true) {}
Operand::Operand(const Ints& numbers) : literal(Tensor::vector(numbers)), adapts(true) {}
Operand::Operand(const Operand& other) = default;
Operand::~Operand() = default;

Value op(std::string_view type, std::initializer_list<Operand> inputs, const Attrs& attrs) {
  return op_node(type, inputs, attrs).output();
}

Values multi_op(std::string_view type, std::initializer_list<Operand> inputs, const Attrs& attrs) {
  return op_node(type, inputs, attrs).all_outputs();
}

Value constant(Tensor value) {
  const DType dtype = value.dtype();
  return op("Const", {}, {{"value", std::move(value)}, {"dtype", dtype}});
}

Value constant(double value, DType dtype) { return constant(from_double(value, dtype)); }

Value operator+(const Operand& a, const Operand& b) { return op("AddV2", {a, b}); }
Value operator-(const Operand& a, const Operand& b) { return op("Sub", {a, b}); }
Value operator*(const Operand& a, const Operand& b) { return op("Mul", {a, b}); }
Value operator-(Value a) { return op("Neg", {a}); }

Value operator/(const Operand& a, const Operand& b) {
  const Operand& typed = a.values.empty() ? b : a;
  return op(kIntegers.has(typed.values.at(0).dtype()) ? "FloorDiv" : "RealDiv", {a, b});
}

Value Gradient::dense() const {
  if (!indices) return values;
  const Value rows =
      op("StridedSlice", {dense_shape, Ints{0}, Ints{1}, Ints{1}}, {{"shrink_axis_mask", 1}});
  return op("UnsortedSegmentSum", {values, indices, rows});
}

Values Backprop::xs(int begin, int end) {
  Values inputs;
  for (int i = begin; i < end; ++i) inputs.push_back(x(i));
  return inputs;
}

Values Backprop::dys() {
  Values gradients;
  for (int i = 0; i < num_outputs(); ++i) gradients.push_back(dy(i));
  return gradients;
}

}  // namespace tailrace
