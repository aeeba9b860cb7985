#include "ops/families.h"

namespace tailrace {

OpTable banded_ops();
OpTable decompositions_ops();
OpTable einsum_ops();
OpTable fft_ops();
OpTable matmul_ops();
OpTable matrix_functions_ops();
OpTable solvers_ops();

OpTables linalg_family() {
  return {banded_ops(), decompositions_ops(),   einsum_ops(), fft_ops(),
          matmul_ops(), matrix_functions_ops(), solvers_ops()};
}

}  // namespace tailrace
