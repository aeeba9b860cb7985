#include "ops/families.h"

namespace tailrace {

OpTables training_family() { return {}; }

}  // namespace tailrace
