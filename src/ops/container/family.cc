#include "ops/families.h"

namespace tailrace {

OpTables container_family() { return {}; }

}  // namespace tailrace
