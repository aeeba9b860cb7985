#pragma once

#include <cstddef>
#include <string_view>

// What the planner needs to know to make an _Elementwise op.

namespace tailrace {

inline constexpr std::size_t kLongestChain = 16;

/// How many operands the float32 op of this type takes in a chain; 0 if it cannot stand in one.
/// LeakyRelu takes its alpha as a second.
int operands_in_chain(std::string_view type);

}  // namespace tailrace
