#include "ops/families.h"

namespace tailrace {

OpTable table_access_ops();
OpTable table_handle_ops();
OpTable table_initialize_ops();

OpTables lookup_family() {
  return {table_access_ops(), table_handle_ops(), table_initialize_ops()};
}

}  // namespace tailrace
