#include "ops/families.h"

namespace tailrace {

OpTables sparse_family() { return {}; }

}  // namespace tailrace
