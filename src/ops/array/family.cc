#include "ops/families.h"

namespace tailrace {

OpTables array_family() { return {}; }

}  // namespace tailrace
