#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace tailrace {

namespace proto {
class ApiDef;
}

/// What the generator of a language binding asks about each op: its names in that language, the
/// order of its arguments, its documentation. Thread-safe.
class ApiDefs {
 public:
  /// Starts from what a serialized OpList says.
  explicit ApiDefs(std::string_view op_list);

  /// Overrides that with ApiDefs in text format, where a string may also be written as the lines
  /// between `<<END` and `END`. Entries for other ops are skipped. If it throws, nothing changes.
  void put(std::string_view text);
  /// A serialized ApiDef, whose documentation uses the new names. Throws NOT_FOUND.
  std::string get(std::string_view op_name) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const proto::ApiDef>, std::less<>> by_op_;
};

}  // namespace tailrace
