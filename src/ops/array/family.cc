#include "ops/families.h"

namespace tailrace {

OpTable concat_ops();
OpTable fill_ops();
OpTable gather_ops();
OpTable pad_ops();
OpTable shape_ops();
OpTable slice_ops();
OpTable split_ops();
OpTable tile_ops();
OpTable transpose_ops();

OpTables array_family() {
  return {concat_ops(), fill_ops(),  gather_ops(), pad_ops(),      shape_ops(),
          slice_ops(),  split_ops(), tile_ops(),   transpose_ops()};
}

}  // namespace tailrace
