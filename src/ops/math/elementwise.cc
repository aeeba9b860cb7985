#include "ops/math/elementwise.h"

#include "base/parallel.h"
#include "ops/math/broadcast.h"

namespace tailrace {
namespace {

void check_result(const Site& site, DType result) {
  if (site.dtype() != result) {
    fail(Code::kUnimplemented, "{} inputs give {}, not {}", site.input(0).dtype, result,
         site.dtype());
  }
}

const char* bytes_of(const Tensor& tensor) { return static_cast<const char*>(tensor.raw()); }

int64_t width(DType dtype) { return static_cast<int64_t>(size_of(dtype)); }

Broadcast walk_of(const Site& site) {
  return {site.shape(), {site.input(0).shape, site.input(1).shape}};
}

bool is_one_short_run(const Broadcast& walk, int64_t cycles_each) {
  return walk.axes().size() == 1 && walk.size() < kCyclesWorthSplitting / cycles_each;
}

}  // namespace

Kernel unary_kernel(const Site& site, UnaryLoop loop, int64_t cycles_each) {
  check_result(site, loop.result);
  const int64_t size = site.shape().elements();
  if (size < kCyclesWorthSplitting / cycles_each) {
    return [=](Call& c) { loop.function(c.input(0).raw(), c.output_over({0}).raw(), size); };
  }
  return [=, in = width(site.input(0).dtype), out = width(loop.result)](Call& c) {
    const char* x = bytes_of(c.input(0));
    char* y = static_cast<char*>(c.output_over({0}).raw());
    parallel_for(size, cycles_each, [&](int64_t begin, int64_t end) {
      loop.function(x + (begin * in), y + (begin * out), end - begin);
    });
  };
}

Kernel unary_kernel(const Site& site, simd::UnaryOp op) {
  const int64_t size = site.shape().elements();
  if (size < kCyclesWorthSplitting / simd::cycles_each(op)) {
    return [size, loop = simd::unary_kernel(op)](Call& c) {
      loop(c.in<float>(0), c.output_over({0}).data<float>(), size);
    };
  }
  return [=](Call& c) { simd::unary(op, c.in<float>(0), c.output_over({0}).data<float>(), size); };
}

Kernel binary_kernel(const Site& site, BinaryLoop loop, int64_t cycles_each) {
  check_result(site, loop.result);
  const Broadcast walk = walk_of(site);
  const Broadcast::Offsets steps = walk.steps();
  if (is_one_short_run(walk, cycles_each)) {
    return [loop, steps, size = walk.size()](Call& c) {
      loop.function(c.input(0).raw(), steps[0], c.input(1).raw(), steps[1],
                    c.output_over({0, 1}).raw(), size);
    };
  }
  return [=, in = width(site.input(0).dtype), out = width(loop.result)](Call& c) {
    const char* a = bytes_of(c.input(0));
    const char* b = bytes_of(c.input(1));
    char* y = static_cast<char*>(c.output_over({0, 1}).raw());
    walk.for_each_run(cycles_each, [&](const Broadcast::Offsets& from, int64_t to, int64_t n) {
      loop.function(a + (from[0] * in), steps[0], b + (from[1] * in), steps[1], y + (to * out), n);
    });
  };
}

Kernel binary_kernel(const Site& site, simd::BinaryOp op) {
  const Broadcast walk = walk_of(site);
  auto operands = simd::Operands::kVectorVector;
  if (walk.steps()[0] == 0) operands = simd::Operands::kScalarVector;
  if (walk.steps()[1] == 0) operands = simd::Operands::kVectorScalar;
  const simd::BinaryKernel loop = simd::binary_kernel(op, operands);

  if (is_one_short_run(walk, kArithmeticCycles)) {
    return [loop, size = walk.size()](Call& c) {
      loop(c.in<float>(0), c.in<float>(1), c.output_over({0, 1}).data<float>(), size);
    };
  }
  if (walk.axes().size() == 2 && operands == simd::Operands::kVectorVector) {
    const Broadcast::Axis rows = walk.axes()[1];
    const auto row = rows.strides[0] == 0 ? simd::RowOperand::kFirst : simd::RowOperand::kSecond;
    return [=, columns = walk.axes()[0].count](Call& c) {
      simd::binary_rows(op, row, c.in<float>(0), c.in<float>(1),
                        c.output_over({0, 1}).data<float>(), rows.count, columns);
    };
  }
  return [=](Call& c) {
    const auto* a = c.in<float>(0);
    const auto* b = c.in<float>(1);
    auto* y = c.output_over({0, 1}).data<float>();
    walk.for_each_run(kArithmeticCycles,
                      [&](const Broadcast::Offsets& from, int64_t to, int64_t n) {
                        loop(a + from[0], b + from[1], y + to, n);
                      });
  };
}

Grads broadcast_gradient(Backprop& b, Partial by_x, Partial by_y) {
  Grads grads(2);
  for (int i = 0; i < 2; ++i) {
    const Partial partial = i == 0 ? by_x : by_y;
    if (partial == nullptr || !b.wants(i)) continue;
    const bool other_is_scalar = b.x(1 - i).shape().rank() == 0;
    grads[i] = other_is_scalar ? partial(b) : unbroadcast(partial(b), b.x(i));
  }
  return grads;
}

Grads chain_rule(Backprop& b, Partial slope) {
  if (slope == nullptr) return {};
  return {b.dy() * conj(slope(b))};
}

}  // namespace tailrace
