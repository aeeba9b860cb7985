#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text that comes from users or from model files, on its way in and out.

namespace tailrace {

/// The lines of a UTF-8 file, whatever ends them, without a byte order mark. Throws
/// INVALID_ARGUMENT, with the line's number, for any other encoding.
std::vector<std::string> lines_of(std::string_view contents);

/// Without the spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);

bool is_utf8(std::string_view bytes);

/// Valid UTF-8 that is safe on a terminal and in XML. Each byte of a control character, and each
/// that is not UTF-8, is spelled as in `\x1b`.
std::string printable(std::string_view bytes);

/// One field of a CSV file, quoted if need be. What a spreadsheet would take for a formula gets an
/// apostrophe before it.
std::string csv_field(std::string_view text);

/// As in "950", "12.3k" and "1.14G".
std::string abbreviated(double count);

}  // namespace tailrace
