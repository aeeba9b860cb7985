#include "ops/families.h"

namespace tailrace {

OpTable source_ops();
OpTable identity_ops();
OpTable control_flow_ops();
OpTable function_ops();
OpTable callback_ops();

OpTables core_family() {
  return {source_ops(), identity_ops(), control_flow_ops(), function_ops(), callback_ops()};
}

}  // namespace tailrace
