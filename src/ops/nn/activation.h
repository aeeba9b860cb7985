#pragma once

#include <optional>
#include <string_view>

#include "simd/epilogue.h"

namespace tailrace {

/// What the op of this type does, if it is an activation with no attribute.
std::optional<simd::UnaryOp> activation_function(std::string_view type);

/// The epilogue that does what the op of this type does, if there is one. `alpha` is LeakyRelu's.
std::optional<simd::Activation> activation_of(std::string_view type, float alpha = 0);

}  // namespace tailrace
