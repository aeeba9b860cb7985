#pragma once

#include <string_view>

namespace tailrace {

/// The address of a C symbol in the optional module libtailrace_NAME.so, which lies beside the
/// engine, is loaded on first use and stays loaded. Throws UNIMPLEMENTED if the module or a library
/// that it needs is absent. `purpose` begins that message, as in "serving".
void* module_symbol(std::string_view name, const char* symbol, std::string_view purpose);

}  // namespace tailrace
