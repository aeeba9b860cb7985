#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/graph.h"

// Writing JSON. Each function gives the text of a value, and takes the parts of one as such text.

namespace tailrace::cli::json {

using Members = std::vector<std::pair<std::string, std::string>>;

/// Bytes that are not UTF-8 become U+FFFD.
std::string text(std::string_view bytes);

/// Both are on one line if that is short and their parts are, and otherwise indented.
std::string list(const std::vector<std::string>& items);
std::string object(const Members& members);

/// An unknown dimension or rank is null.
std::string shape(const Shape& dims);

/// A list with the name, the graph's tensor, the dtype and the shape of each.
std::string tensors(const std::map<std::string, Output>& named);

/// Nested lists, which lose nothing and which --feed takes back: a string that is not UTF-8 is
/// {"b64": ...}, a number that is not finite is "NaN", "Infinity" or "-Infinity", and a complex one
/// is a list of its two parts.
std::string values(const Tensor& tensor);

}  // namespace tailrace::cli::json
