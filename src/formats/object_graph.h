#pragma once

#include "formats/checkpoint.h"

namespace tailrace {

/// TensorFlow 2 saves a variable under the path by which its owner reaches it. This is the key of
/// the one with this name, such as "dense/kernel". Throws if several have that name.
std::optional<std::string> key_of_variable(const Checkpoint& checkpoint, std::string_view name);

}  // namespace tailrace
