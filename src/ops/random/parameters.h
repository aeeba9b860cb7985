#pragma once

#include "tensor/strided_copy.h"

namespace tailrace {

/// The parameters of a distribution, broadcast together, which must give the last dimensions of
/// `result`.
inline std::vector<Tensor> trailing_parameters(std::vector<Tensor> parameters, DType dtype,
                                               const Shape& result) {
  Shape common;
  for (const Tensor& parameter : parameters) common = broadcast(common, parameter.shape());
  require(
      common.rank() <= result.rank() && subshape(result, result.rank() - common.rank()) == common,
      "the shape {} must end with that of the parameters, {}", result, common);
  for (Tensor& parameter : parameters) parameter = broadcast_to(parameter.cast(dtype), common);
  return parameters;
}

}  // namespace tailrace
