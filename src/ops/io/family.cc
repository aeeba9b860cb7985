#include "ops/families.h"

namespace tailrace {

OpTables io_family() { return {}; }

}  // namespace tailrace
