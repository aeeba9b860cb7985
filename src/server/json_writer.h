#pragma once

#include "tailrace/model.h"

// The bodies of TensorFlow Serving's REST answers.

namespace tailrace::server {

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

std::string write_rows(const NamedTensors& outputs);
std::string write_columns(const NamedTensors& outputs);
/// These throw INVALID_ARGUMENT unless the outputs are of the kind that the method calls for.
std::string write_classes(const NamedTensors& outputs, std::int64_t examples);
std::string write_regression(const NamedTensors& outputs, std::int64_t examples);

}  // namespace tailrace::server
