#include "ops/families.h"

namespace tailrace {

OpTable accumulate_ops();
OpTable declare_ops();
OpTable resource_gather_ops();
OpTable scatter_row_ops();
OpTable scatter_slice_ops();

OpTables state_family() {
  return {accumulate_ops(), declare_ops(), resource_gather_ops(), scatter_row_ops(),
          scatter_slice_ops()};
}

}  // namespace tailrace
