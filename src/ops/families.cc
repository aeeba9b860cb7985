#include "ops/families.h"

#include "graph/registry.h"

namespace tailrace {

std::vector<OpTable> builtin_op_tables() {
  OpTables all;
  for (const auto family : {array_family, audio_family, container_family, core_family, data_family,
                            image_family, io_family, linalg_family, lookup_family, math_family,
                            nn_family, parsing_family, quantized_family, random_family,
                            sparse_family, state_family, string_family, training_family}) {
    for (const OpTable& table : family()) all.push_back(table);
  }
  return all;
}

std::string_view declared_op_signatures() {
  // The build turns declared.txt into a string literal.
  return
#include "declared.inc"
      ;
}

}  // namespace tailrace
