#include "ops/families.h"

namespace tailrace {

OpTable csv_ops();
OpTable example_ops();
OpTable message_ops();
OpTable raw_ops();
OpTable sequence_example_ops();

OpTables parsing_family() {
  return {csv_ops(), example_ops(), message_ops(), raw_ops(), sequence_example_ops()};
}

}  // namespace tailrace
