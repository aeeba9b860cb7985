#pragma once

#include "model/build_context.h"

namespace tailrace {

/// The nodes through which a gradient can flow from `ys` to `xs`.
std::vector<Node*> nodes_between(const Values& ys, const Values& xs, const Values& stops);

/// Throws NOT_FOUND for one of `ys` that follows from `xs` by an op with no gradient rule, where
/// differentiate() would only note that integers have no gradient. TensorFlow's C API is this
/// strict.
void refuse_integers_without_rule(const Values& ys, const Values& xs);

/// Builds the backward pass under the current name scope. `dys` has a value, or null for ones, for
/// each of `ys`. No node on the way may be a call, If, Case or While.
Grads differentiate(Building& building, const Values& ys, const Values& dys, const Values& xs,
                    const Values& stops);

/// Writes out a call, If, Case or While in its graph, and makes it an IdentityN of the results.
void expand_in_place(Building& building, Node& node);

}  // namespace tailrace
