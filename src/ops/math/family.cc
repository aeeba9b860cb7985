#include "ops/families.h"

namespace tailrace {

OpTables math_family() { return {}; }

}  // namespace tailrace
