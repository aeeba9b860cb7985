#include "ops/families.h"

namespace tailrace {

OpTable bounded_normal_ops();
OpTable candidates_ops();
OpTable choices_ops();
OpTable generators_ops();
OpTable rejection_ops();
OpTable uniform_and_normal_ops();

OpTables random_family() {
  return {bounded_normal_ops(), candidates_ops(), choices_ops(),
          generators_ops(),     rejection_ops(),  uniform_and_normal_ops()};
}

}  // namespace tailrace
