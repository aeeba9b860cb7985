#include "ops/families.h"

namespace tailrace {

OpTables lookup_family() { return {}; }

}  // namespace tailrace
