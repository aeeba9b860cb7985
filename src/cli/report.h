#pragma once

#include "model/survey.h"

namespace tailrace::cli {

/// What `inspect` found.
struct Report {
  struct Call {
    Signature signature;
    CallSurvey survey;
  };

  std::string format;
  /// Whether the signature was made from the graph, for a file that states none.
  bool is_guess = false;
  std::map<std::string, Call> calls;
  /// Absent for a bare checkpoint.
  std::optional<Survey> graph;
  /// Empty if there is none.
  std::string checkpoint;
  std::map<std::string, Survey::Variable> saved;
  /// The one beside a bare checkpoint, if any.
  std::string meta_file;
};

/// Unless `is_whole`, long lists are cut short.
void print_text(const Report& report, bool is_whole);
void print_json(const Report& report);

void print_signature(const Signature& signature,
                     const std::map<std::string, ExampleFeatures>& features = {});

}  // namespace tailrace::cli
