#pragma once

#include "tailrace/building.h"

namespace tailrace {

/// Builds a variable's first value in the current graph.
using Initializer = std::function<Output(const Shape& shape, DType dtype)>;

/// With a seed, or after set_random_seed, a random one gives the same values in every Session.
namespace initializers {

using Seed = std::optional<std::int64_t>;

Initializer zeros();
Initializer ones();
Initializer constant(double value);
/// `values` must have as many elements as the variable.
Initializer constant(Tensor values);
Initializer uniform(double low, double high, Seed seed = {});
Initializer normal(double mean, double deviation, Seed seed = {});
/// Values beyond two deviations are drawn again.
Initializer truncated_normal(double mean, double deviation, Seed seed = {});

enum class Fan : std::uint8_t { kIn, kOut, kAverage };
enum class Distribution : std::uint8_t { kUniform, kTruncatedNormal, kNormal };

/// Values of variance `scale` divided by the number of a unit's inputs or outputs. The last two
/// axes of the shape count inputs and outputs, and the others a window.
Initializer variance_scaling(double scale, Fan fan, Distribution distribution, Seed seed = {});
Initializer glorot_uniform(Seed seed = {});
Initializer glorot_normal(Seed seed = {});
Initializer he_uniform(Seed seed = {});
Initializer he_normal(Seed seed = {});
/// A matrix with orthonormal rows or columns, of all other axes by the last one, times `gain`.
Initializer orthogonal(double gain = 1, Seed seed = {});

}  // namespace initializers
}  // namespace tailrace
