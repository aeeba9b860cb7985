// Local response normalisation across channels.

#include <cmath>

#include "base/parallel.h"
#include "graph/op.h"
#include "simd/normalize.h"

namespace tailrace {
namespace {

struct LocalResponseOp : Op {
  static constexpr DTypes computes_in = kFloat32;
  simd::LocalResponse response{attr<int64_t>("depth_radius"), attr<float>("bias"),
                               attr<float>("alpha"), attr<float>("beta")};

  void check() const {
    require(response.depth_radius >= 0 && response.depth_radius <= INT32_MAX,
            "depth_radius must be from 0 to 2^31 - 1, but is {}", response.depth_radius);
  }
};

struct LRN : LocalResponseOp {
  static constexpr auto signature =
      "LRN(input: T) -> (output: T); depth_radius: int = 5; bias: float = 1; alpha: float = 1; "
      "beta: float = 0.5; T: type in [float16, bfloat16, float32] = float32";

  static Shape shape(const Fact& input) { return with_rank(input.shape, 4, "the input"); }
  void run(Call& c, const Tensor& input) const {
    float* y = c.output_over({0}).data<float>();
    if (input.size() == 0) return;
    local_response_norm(response, input.data<float>(), y, input.size() / input.dim(3),
                        input.dim(3));
  }
  Grads gradient(Backprop& b) const {
    return {op("LRNGrad", {b.dy(), b.x(), b.y()},
               attrs_named({"depth_radius", "bias", "alpha", "beta"}))};
  }
};

struct LRNGrad : LocalResponseOp {
  static constexpr auto signature =
      "LRNGrad(input_grads: T, input_image: T, output_image: T) -> (output: T); "
      "depth_radius: int = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5; "
      "T: type in [float16, bfloat16, float32] = float32";

  static Shape shape(const Fact& grads, const Fact& input, const Fact& output) {
    return merge(merge(with_rank(grads.shape, 4, "input_grads"), input.shape), output.shape);
  }
  void add_pixel(const float* dy, const float* x, const float* y, int64_t depth, float* dx) const {
    for (int64_t j = 0; j < depth; ++j) {
      const int64_t first = std::max<int64_t>(j - response.depth_radius, 0);
      const int64_t end = std::min(j + response.depth_radius + 1, depth);
      float squares = 0;
      for (int64_t k = first; k < end; ++k) squares += x[k] * x[k];
      const float norm = response.bias + (response.alpha * squares);
      const float slope = -2 * response.alpha * response.beta * y[j] / norm * dy[j];
      for (int64_t k = first; k < end; ++k) dx[k] += slope * x[k];
      dx[j] += std::pow(norm, -response.beta) * dy[j];
    }
  }
  void run(Call& c, const Tensor& grads, const Tensor& input, const Tensor& output) const {
    fill_zeros(c.output());
    if (input.size() == 0) return;
    float* dx = c.out<float>();
    const int64_t depth = input.dim(3);
    constexpr int64_t kCyclesEach = 50;
    parallel_for(input.size() / depth, depth * kCyclesEach, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * depth; at < end * depth; at += depth) {
        add_pixel(grads.data<float>() + at, input.data<float>() + at, output.data<float>() + at,
                  depth, dx + at);
      }
    });
  }
};

}  // namespace

OpTable local_response_ops() { return table<LRN, LRNGrad>; }

}  // namespace tailrace
