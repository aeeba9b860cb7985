#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tailrace/graph.h"

namespace tailrace {

struct GradientOptions {
  /// The gradient of the final result with respect to each of `ys`. If there are none, or for one
  /// that is null, ones are used.
  std::vector<Output> initial = {};
  /// The scope of the new operations, which must be free. If empty: "gradients", "gradients_1"...
  std::string prefix = {};
  /// Tensors to treat as constants.
  std::vector<Output> stop = {};
};

/// Adds operations that compute the gradient of the sum of `ys` with respect to each of `xs`. For a
/// variable, give its handle(). A result is null where no gradient flows, and can itself be
/// differentiated. Throws NOT_FOUND, and adds no gradient, if an op on the way has none.
///
/// It goes through branches, loops and calls. A call, If, Case or While on the way is first written
/// out in the graph, and its own operation becomes an IdentityN of the results.
std::vector<Output> gradients(const std::vector<Output>& ys, const std::vector<Output>& xs,
                              const GradientOptions& options = {});

/// A gradient that may be sparse, as that of a gather is. If it has `indices`, then `values` are
/// those rows of a tensor of `dense_shape` that is zero elsewhere, and a row may occur many times.
struct SparseGradient {
  Output values;
  Output indices = {};
  Output dense_shape = {};

  explicit operator bool() const noexcept { return static_cast<bool>(values); }
  Output dense() const;
};

/// As gradients, but those that are sparse stay so.
std::vector<SparseGradient> sparse_gradients(const std::vector<Output>& ys,
                                             const std::vector<Output>& xs,
                                             const GradientOptions& options = {});

/// Builds the gradients with respect to `xs`, null for none, from those with respect to `ys`. The
/// graph keeps the rule, so one that holds a handle to the graph keeps it alive for good.
using GradientRule = std::function<std::vector<Output>(
    const std::vector<Output>& xs, const std::vector<Output>& ys, const std::vector<Output>& dys)>;

/// Copies of `ys`, which were computed from `xs`, whose gradient is `rule` instead of what follows
/// from that computation. The rule is not part of an exported graph.
std::vector<Output> custom_gradient(const std::vector<Output>& xs, const std::vector<Output>& ys,
                                    GradientRule rule);

}  // namespace tailrace
