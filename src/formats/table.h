#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"

namespace tailrace {

/// A file of sorted keys and values in LevelDB's table format, for any thread to read. Damage
/// throws DATA_LOSS.
class SortedTable {
 public:
  explicit SortedTable(std::string path);

  /// Calls visit(key, value) in order, from the first key not before `start`, while it says true.
  void scan(std::string_view start,
            FunctionRef<bool(std::string_view, std::string_view)> visit) const;

 private:
  std::string read_block(std::string_view place) const;

  InputFile file_;
  std::string index_;
};

/// Whether there is a file at `path` that ends as such a table does.
bool is_sorted_table(const std::string& path);

void write_sorted_table(const std::map<std::string, std::string>& entries, AtomicFile& file);

}  // namespace tailrace
