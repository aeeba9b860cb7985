#include "ops/families.h"

namespace tailrace {

OpTables parsing_family() { return {}; }

}  // namespace tailrace
