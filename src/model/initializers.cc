#include "tailrace/initializers.h"

#include <cmath>

#include "model/build_context.h"

namespace tailrace::initializers {
namespace {

Output number(double value, DType dtype, std::string_view name) {
  return to_output(value, dtype, name);
}

Output draw(std::string_view type, const Shape& shape, DType dtype, Seed seed) {
  Attrs attrs = {{"dtype", dtype}};
  if (const auto seeds = Building(current_graph()).ledger.next_seeds(seed)) {
    attrs.set("seed", seeds->first);
    attrs.set("seed2", seeds->second);
  }
  return build(type, {shape}, attrs).output();
}

Initializer scaled(const char* type, const char* name, double scale, double shift, Seed seed) {
  return [=](const Shape& shape, DType dtype) {
    const NameScope scope(name);
    const Output product = draw(type, shape, dtype, seed) * scale;
    return build("AddV2", {product, shift}, {}, scope.name()).output();
  };
}

Initializer filled(double value, const char* name) {
  return [=](const Shape& shape, DType dtype) {
    const Output element = dtype == kString ? to_output("") : number(value, dtype, "Const");
    return build("Fill", {shape, element}, {}, name).output();
  };
}

}  // namespace

Initializer zeros() { return filled(0, "zeros"); }
Initializer ones() { return filled(1, "ones"); }
Initializer constant(double value) { return filled(value, "Fill"); }

Initializer constant(Tensor values) {
  return [values = std::move(values)](const Shape& shape, DType dtype) {
    return to_output(values.cast(dtype).reshaped(shape));
  };
}

Initializer uniform(double low, double high, Seed seed) {
  return scaled("RandomUniform", "random_uniform", high - low, low, seed);
}

Initializer normal(double mean, double deviation, Seed seed) {
  return scaled("RandomStandardNormal", "random_normal", deviation, mean, seed);
}

Initializer truncated_normal(double mean, double deviation, Seed seed) {
  return scaled("TruncatedNormal", "truncated_normal", deviation, mean, seed);
}

Initializer variance_scaling(double scale, Fan fan, Distribution distribution, Seed seed) {
  require(scale > 0, "the scale must be positive, but is {}", scale);
  return [=](const Shape& shape, DType dtype) {
    const int64_t window = shape.rank() > 2 ? product(shape, 0, -2) : 1;
    const auto outputs = static_cast<double>(shape.rank() > 0 ? shape[-1] * window : 1);
    const double inputs = shape.rank() > 1 ? static_cast<double>(shape[-2] * window) : outputs;
    const double units = fan == Fan::kIn    ? inputs
                         : fan == Fan::kOut ? outputs
                                            : (inputs + outputs) / 2;
    const double deviation = std::sqrt(scale / std::max(units, 1.0));
    if (distribution == Distribution::kNormal) return normal(0, deviation, seed)(shape, dtype);
    // The deviation of a standard normal that is cut off at -2 and 2.
    constexpr double kTruncatedDeviation = 0.87962566103423978;
    if (distribution == Distribution::kTruncatedNormal) {
      return truncated_normal(0, deviation / kTruncatedDeviation, seed)(shape, dtype);
    }
    const double limit = std::sqrt(3.0) * deviation;
    return uniform(-limit, limit, seed)(shape, dtype);
  };
}

Initializer glorot_uniform(Seed seed) {
  return variance_scaling(1, Fan::kAverage, Distribution::kUniform, seed);
}
Initializer glorot_normal(Seed seed) {
  return variance_scaling(1, Fan::kAverage, Distribution::kTruncatedNormal, seed);
}
Initializer he_uniform(Seed seed) {
  return variance_scaling(2, Fan::kIn, Distribution::kUniform, seed);
}
Initializer he_normal(Seed seed) {
  return variance_scaling(2, Fan::kIn, Distribution::kTruncatedNormal, seed);
}

Initializer orthogonal(double gain, Seed seed) {
  return [=](const Shape& shape, DType dtype) {
    with_rank_at_least(shape, 2, "an orthogonal variable");
    const int64_t rows = product(shape, 0, -1);
    const Shape tall = {std::max(rows, shape[-1]), std::min(rows, shape[-1])};
    const Operation qr = build("Qr", {draw("RandomStandardNormal", tall, dtype, seed)});
    // With the signs of R's diagonal, Q is uniformly distributed.
    Output q = qr.output(0) * build("Sign", {build("DiagPart", {qr.output(1)})});
    if (rows < shape[-1]) q = build("Transpose", {q, {1, 0}}).output();
    return gain * build("Reshape", {q, shape}).output();
  };
}

}  // namespace tailrace::initializers
