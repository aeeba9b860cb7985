#pragma once

#include <string>
#include <string_view>

namespace tailrace {

/// Has the program `dot` lay a graph out, in a format such as "svg" or "png". Throws NOT_FOUND if
/// Graphviz is not on the PATH.
std::string render_dot(std::string_view dot, std::string_view format);

/// Any bytes as part of one of DOT's HTML-like labels, in which they are shown and mean nothing.
std::string dot_text(std::string_view bytes);

}  // namespace tailrace
