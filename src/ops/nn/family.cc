#include "ops/families.h"

namespace tailrace {

OpTables nn_family() { return {}; }

}  // namespace tailrace
