#include "ops/families.h"

namespace tailrace {

OpTable list_item_ops();
OpTable list_tensor_ops();
OpTable map_ops();
OpTable optional_ops();
OpTable queue_ops();
OpTable stack_ops();
OpTable tensor_array_ops();

OpTables container_family() {
  return {list_item_ops(), list_tensor_ops(), map_ops(),         optional_ops(),
          queue_ops(),     stack_ops(),       tensor_array_ops()};
}

}  // namespace tailrace
