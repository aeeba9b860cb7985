#include "ops/families.h"

namespace tailrace {

OpTables audio_family() { return {}; }

}  // namespace tailrace
