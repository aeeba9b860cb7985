#pragma once

#include "tailrace/saving.h"

namespace tailrace {

using NamedVariables = std::map<std::string, Variable>;

class SaverAccess {
 public:
  /// What the saver saves of this graph, without the variables that have been removed.
  static NamedVariables variables(const Saver& saver, const Graph& graph);
  static const SaverOptions& options(const Saver& saver) { return saver.options_; }
};

/// Writes one V2 checkpoint, of values that the variables had at one moment.
void write_variables(const Session& session, const NamedVariables& variables,
                     const std::string& prefix);

}  // namespace tailrace
