#include "ops/families.h"

namespace tailrace {

OpTable block_ops();
OpTable concat_ops();
OpTable coordinate_ops();
OpTable diagonal_ops();
OpTable fill_ops();
OpTable gather_ops();
OpTable pad_ops();
OpTable partition_ops();
OpTable reverse_ops();
OpTable scatter_ops();
OpTable shape_ops();
OpTable slice_ops();
OpTable split_ops();
OpTable tile_ops();
OpTable transpose_ops();
OpTable unique_ops();

OpTables array_family() {
  return {block_ops(), concat_ops(),    coordinate_ops(), diagonal_ops(), fill_ops(),  gather_ops(),
          pad_ops(),   partition_ops(), reverse_ops(),    scatter_ops(),  shape_ops(), slice_ops(),
          split_ops(), tile_ops(),      transpose_ops(),  unique_ops()};
}

}  // namespace tailrace
