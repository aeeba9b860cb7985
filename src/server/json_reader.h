#pragma once

#include "server/repository.h"

// The bodies of TensorFlow Serving's REST requests. What is malformed throws INVALID_ARGUMENT.

namespace tailrace::server {

struct JsonCall {
  std::string signature;
  NamedTensors inputs;
  /// Whether it came as "instances", and not as "inputs".
  bool is_by_row = false;
};

/// About the most that either function below takes.
std::size_t memory_to_read(std::string_view body);

JsonCall read_predict(std::string_view body, const Version& version);
/// For classify and regress. The one input is "inputs", with serialized Examples.
JsonCall read_examples(std::string_view body);

}  // namespace tailrace::server
