#include "ops/families.h"

namespace tailrace {

OpTable matmul_ops();
OpTable einsum_ops();

OpTables linalg_family() { return {matmul_ops(), einsum_ops()}; }

}  // namespace tailrace
