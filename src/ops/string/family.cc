#include "ops/families.h"

namespace tailrace {

OpTables string_family() { return {}; }

}  // namespace tailrace
