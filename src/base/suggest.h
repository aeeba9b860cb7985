#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tailrace {

/// The end of a message about a name that was not found: "; did you mean 'a' or 'b'?" with the
/// nearest few of `names`, or nothing if none is near.
std::string did_you_mean(std::string_view wanted, std::span<const std::string_view> names);

}  // namespace tailrace
