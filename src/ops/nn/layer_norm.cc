// Layer normalisation, which the planner makes of the dozen ops that a graph spends on it.

#include "graph/op.h"
#include "simd/normalize.h"

namespace tailrace {
namespace {

struct LayerNorm : Op {
  static constexpr auto signature =
      "_LayerNorm(x: float32, scale: float32, shift: float32) -> (y: float32); axis: int; "
      "epsilon: float";
  int64_t axis = attr<int64_t>("axis");
  float epsilon = attr<float>("epsilon");

  Shape shape(const Fact& x, const Fact& scale, const Fact& shift) const {
    if (x.shape.has_rank()) normalize_axis(axis, x.rank());
    return broadcast(broadcast(x.shape, scale.shape), shift.shape);
  }

  Tensor step_by_step(const Tensor& x, const Tensor& scale, const Tensor& shift) const {
    const auto mean = [&](const Tensor& values) {
      return evaluate("Mean", {values, Tensor::scalar(axis)}, {{"keep_dims", true}});
    };
    const Tensor centered = evaluate("Sub", {x, mean(x)});
    const Tensor variance = mean(evaluate("Square", {centered}));
    const Tensor inverse =
        evaluate("Rsqrt", {evaluate("AddV2", {variance, Tensor::scalar(epsilon)})});
    return evaluate("AddV2",
                    {evaluate("Mul", {evaluate("Mul", {centered, inverse}), scale}), shift});
  }

  Kernel kernel(const Fact& x, const Fact& scale, const Fact& shift) const {
    const int64_t columns = x.shape[-1];
    const auto is_row = [&](const Fact& fact) {
      return fact.rank() > 0 && fact.shape[-1] == columns && fact.shape.elements() == columns;
    };
    if (columns == 0 || normalize_axis(axis, x.rank()) != x.rank() - 1 || !is_row(scale) ||
        !is_row(shift)) {
      return [this](Call& c) { c.set_output(0, step_by_step(c.input(0), c.input(1), c.input(2))); };
    }
    return [this, rows = x.shape.elements() / columns, columns](Call& c) {
      // A single row could be its own scale.
      float* y = (rows > 1 ? c.output_over({0}) : c.output()).data<float>();
      simd::layer_norm(c.in<float>(0), c.in<float>(1), c.in<float>(2), epsilon, y, rows, columns);
    };
  }
};

}  // namespace

OpTable layer_norm_ops() { return table<LayerNorm>; }

}  // namespace tailrace
