#include "ops/families.h"

namespace tailrace {

OpTable checkpoint_ops();
OpTable file_ops();
OpTable logging_ops();
OpTable summary_ops();

OpTables io_family() { return {checkpoint_ops(), file_ops(), logging_ops(), summary_ops()}; }

}  // namespace tailrace
