#include "ops/families.h"

namespace tailrace {

OpTable count_ops();
OpTable cross_ops();
OpTable ragged_ops();
OpTable ragged_variant_ops();
OpTable set_ops();
OpTable sparse_elementwise_ops();
OpTable sparse_fill_ops();
OpTable sparse_rearrange_ops();
OpTable sparse_reduce_ops();
OpTable sparse_serialize_ops();

OpTables sparse_family() {
  return {count_ops(),         cross_ops(),
          ragged_ops(),        ragged_variant_ops(),
          set_ops(),           sparse_elementwise_ops(),
          sparse_fill_ops(),   sparse_rearrange_ops(),
          sparse_reduce_ops(), sparse_serialize_ops()};
}

}  // namespace tailrace
