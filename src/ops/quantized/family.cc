#include "ops/families.h"

namespace tailrace {

OpTables quantized_family() { return {}; }

}  // namespace tailrace
