#include "ops/families.h"

namespace tailrace {

OpTable matmul_ops();

OpTables linalg_family() { return {matmul_ops()}; }

}  // namespace tailrace
