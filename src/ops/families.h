#pragma once

#include "graph/op_code.h"

// Each folder of src/ops is a family, whose family.cc lists the tables of its files.

namespace tailrace {

using OpTables = std::vector<OpTable>;

OpTables array_family();
OpTables audio_family();
OpTables container_family();
OpTables core_family();
OpTables data_family();
OpTables image_family();
OpTables io_family();
OpTables linalg_family();
OpTables lookup_family();
OpTables math_family();
OpTables nn_family();
OpTables parsing_family();
OpTables quantized_family();
OpTables random_family();
OpTables sparse_family();
OpTables state_family();
OpTables string_family();
OpTables training_family();

}  // namespace tailrace
