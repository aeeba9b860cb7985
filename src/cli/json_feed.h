#pragma once

#include "base/function_ref.h"
#include "model/survey.h"

// Reading JSON, in the form that json::values writes.

namespace tailrace::cli {

/// What a JSON value has to become.
struct JsonTarget {
  DType dtype;
  /// Called only if the value holds tf.train.Example messages, written as objects.
  std::function<ExampleFeatures()> features;
};

Tensor parse_json(std::string_view text, const JsonTarget& target);

/// An object with a member for each input.
NamedTensors parse_json_members(std::string_view text,
                                FunctionRef<JsonTarget(const std::string& name)> target_for);

/// With + and /, and padded.
std::string to_base64(std::string_view bytes);

}  // namespace tailrace::cli
