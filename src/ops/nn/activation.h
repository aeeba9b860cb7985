#pragma once

#include <optional>
#include <string_view>

#include "simd/epilogue.h"

namespace tailrace {

/// The epilogue that does what the op of this type does, if there is one. `alpha` is LeakyRelu's.
std::optional<simd::Activation> activation_of(std::string_view type, float alpha = 0);

}  // namespace tailrace
