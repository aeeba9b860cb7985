#include "ops/formulas.h"

namespace tailrace {

Value shape_of(Value x, DType dtype) {
  if (x.shape().is_known()) return constant(from_ints(x.shape().dims(), dtype));
  return op("Shape", {x}, {{"out_type", dtype}});
}

Value rank_of(Value x) {
  return x.shape().has_rank() ? constant(x.shape().rank(), kInt32) : op("Rank", {x});
}

Value size_of(Value x, DType dtype) {
  if (x.shape().is_known()) return constant(Tensor::scalar(x.shape().elements()).cast(dtype));
  return op("Size", {x}, {{"out_type", dtype}});
}

Value dim_of(Value x, int axis) {
  if (x.shape()[axis] != kUnknown) return constant(Tensor::scalar(x.shape()[axis]).cast(kInt32));
  return op("StridedSlice", {shape_of(x), Ints{axis}, Ints{axis + 1}, Ints{1}},
            {{"shrink_axis_mask", 1}});
}

Value dims_of(Value x, int begin, std::optional<int> end) {
  return op("StridedSlice", {shape_of(x), Ints{begin}, Ints{end.value_or(0)}, Ints{1}},
            {{"end_mask", end ? 0 : 1}});
}

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : op("Cast", {x}, {{"DstT", dtype}});
}
Value conj(Value x) { return kComplex.has(x.dtype()) ? op("Conj", {x}) : x; }
Value zeros_like(Value x) { return op("ZerosLike", {x}); }
Value ones_like(Value x) { return op("OnesLike", {x}); }
Value reshape_like(Value x, Value model) { return op("Reshape", {x, shape_of(model)}); }

Value concat(const Values& parts, const Operand& axis) {
  return parts.size() == 1 ? parts[0] : op("ConcatV2", {parts, axis});
}

Value where(Value condition, const Operand& if_true, const Operand& if_false) {
  return op("SelectV2", {condition, if_true, if_false});
}

Value sum(Value x, const Operand& axes, bool keep_dims) {
  return op("Sum", {x, axes}, {{"keep_dims", keep_dims}});
}

Value unbroadcast(Value gradient, Value x) {
  if (x.shape().is_known() && x.shape() == gradient.shape()) return gradient;
  const Value shape = shape_of(x);
  const Value axes = op("BroadcastGradientArgs", {shape, shape_of(gradient)});
  return op("Reshape", {sum(gradient, axes), shape});
}

}  // namespace tailrace
