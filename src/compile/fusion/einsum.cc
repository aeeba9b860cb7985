#include <algorithm>

#include "compile/fusion/fusion.h"
#include "ops/formulas.h"
#include "ops/linalg/equation.h"

namespace tailrace {
namespace {

bool are_distinct(std::string labels) {
  std::ranges::sort(labels);
  return std::ranges::adjacent_find(labels) == labels.end();
}

// For an equation that is "rows inner, inner columns -> rows columns", the labels in `inner`.
int inner_axes(const Equation& equation) {
  const std::string& x = equation.inputs[0];
  const std::string& weights = equation.inputs[1];
  const size_t rows = weights.empty() ? std::string::npos : x.find(weights[0]);
  if (rows == 0 || rows == std::string::npos || !weights.starts_with(x.substr(rows))) return 0;
  const std::string columns = weights.substr(x.size() - rows);
  const bool is_dense = equation.output == x.substr(0, rows) + columns && !columns.empty() &&
                        are_distinct(x + columns) &&
                        weights.find(Equation::kEllipsis) == std::string::npos;
  return is_dense ? static_cast<int>(x.size() - rows) : 0;
}

Value dims_constant(const Shape& shape) { return constant(from_ints(shape.dims(), kInt32)); }

}  // namespace

void fuse_dense_einsum(const Fusion& fusion, Node& node) {
  if (node.type() != "Einsum" || node.inputs.size() != 2 || node.output().dtype() != kFloat32)
    return;
  const Equation equation(node.attrs().get<std::string>("equation"), 2);
  const int inner = inner_axes(equation);
  Value x = node.inputs[0];
  const Value weights = node.inputs[1];
  const Shape& shape = weights.shape();
  // With an ellipsis, only a known rank shows that x is more than a vector.
  const bool has_ellipsis = equation.output.find(Equation::kEllipsis) != std::string::npos;
  const int rank = has_ellipsis ? x.shape().rank() : static_cast<int>(equation.inputs[0].size());
  if (inner == 0 || rank <= inner || fusion.draft.is_derived(x) ||
      !fusion.draft.is_derived(weights) || !shape.is_known() ||
      shape.rank() != std::ssize(equation.inputs[1]) || shape.elements() > INT32_MAX) {
    return;
  }
  Equation::labels(equation.inputs[0], rank);  // Throws if there are too few axes.

  const Shape expected = Shape::unknown(rank - inner) + subshape(shape, 0, inner);
  // It checks what Einsum would have, and lets the new nodes begin where that would have begun.
  x = op("EnsureShape", {x}, {{"shape", expected}});
  fusion.draft.add_controls(*x.node, node.controls);
  const bool splits_columns = shape.rank() > inner + 1;
  const Value rows = inner > 1 || splits_columns ? dims_of(x, 0, rank - inner) : Value();
  const Shape matrix{product(shape, 0, inner), product(shape, inner)};
  if (inner > 1) x = op("Reshape", {x, concat({rows, dims_constant({matrix[0]})})});
  Value y = op("BatchMatMulV2", {x, op("Reshape", {weights, dims_constant(matrix)})});
  if (splits_columns) {
    y = op("Reshape", {y, concat({rows, dims_constant(subshape(shape, inner))})});
  }
  fusion.draft.replace(node, {y});
}

}  // namespace tailrace
