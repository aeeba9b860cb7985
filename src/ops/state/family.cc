#include "ops/families.h"

namespace tailrace {

OpTable declare_ops();

OpTables state_family() { return {declare_ops()}; }

}  // namespace tailrace
