#pragma once

#include <string_view>

namespace tailrace {

/// Throws an Error with the code that suits an errno value, and "`context`: " before its text.
[[noreturn]] void fail_system(int number, std::string_view context);

}  // namespace tailrace
