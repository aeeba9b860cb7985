#pragma once

#include "cli/commands.h"

// The files that a command line names.

namespace tailrace::cli {

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

/// The lines of a text file. An error names it.
std::vector<std::string> read_lines(const std::string& path);

/// The checkpoint that `path` stands for, if it is not the file or folder of a graph.
std::optional<std::string> bare_checkpoint(const std::string& path);

/// With a checkpoint in place of the model taken to mean the `.meta` file beside it, and with
/// --checkpoint as the library takes it.
ModelChoice resolved(ModelChoice choice);

/// Throws if writing `output` would replace a file of the model or of a feed, by whatever name.
void check_is_no_input(const std::string& output, const ModelChoice& choice,
                       const FeedOptions& feeds = {});

}  // namespace tailrace::cli
