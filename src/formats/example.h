#pragma once

#include "formats/npy.h"

namespace tailrace {

/// A serialized tf.train.Example. Each feature is float32, int64 or string, of any shape.
std::string encode_example(const NamedArrays& features);

}  // namespace tailrace
