#include "ops/families.h"

namespace tailrace {

OpTable string_convert_ops();
OpTable string_cut_ops();
OpTable string_hash_ops();
OpTable string_join_ops();
OpTable letter_case_ops();
OpTable regex_ops();
OpTable unicode_ops();

OpTables string_family() {
  return {string_convert_ops(), string_cut_ops(), string_hash_ops(), string_join_ops(),
          letter_case_ops(),    regex_ops(),      unicode_ops()};
}

}  // namespace tailrace
