#include "ops/families.h"

namespace tailrace {

OpTables linalg_family() { return {}; }

}  // namespace tailrace
