#include "ops/families.h"

namespace tailrace {

OpTables image_family() { return {}; }

}  // namespace tailrace
