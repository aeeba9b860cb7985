#pragma once

#include "graph/op_signature.h"

namespace tailrace {

/// An op's signature in the notation of TensorFlow's op registration, one text for each part:
/// "x: N * T" for an input or output, "T: {float, int32} = DT_FLOAT" for an attribute.
struct OpSpec {
  std::string name;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> attrs = {};
  bool is_stateful = false;
};

/// Throws INVALID_ARGUMENT, and quotes the part at fault.
OpSignature to_signature(const OpSpec& spec);

}  // namespace tailrace
