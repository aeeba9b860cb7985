#include "compile/passes.h"

namespace tailrace {

void fuse(Draft& /*draft*/) {}

}  // namespace tailrace
