#include "ops/families.h"

namespace tailrace {

OpTables random_family() { return {}; }

}  // namespace tailrace
