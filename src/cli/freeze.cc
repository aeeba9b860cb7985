#include "model/freeze.h"

#include "base/file.h"
#include "cli/call.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/report.h"
#include "tensor/tensors.h"

namespace tailrace::cli {

int freeze(const ModelChoice& choice, const FreezeOptions& options) {
  check_is_no_input(options.output_file, choice);
  const Model model = Model::load(choice.path, choice.options);
  initialize(model, choice, {}, options.init);
  const Signature call =
      call_of(model.graph(), model.signatures(), choice, options.inputs, options.fetches);
  require(!call.outputs.empty(), "the model has no likely output; name one with --fetch");
  const FrozenModel frozen = freeze_signature(model.session(), call);
  const bool is_text = extension_of(options.output_file) == ".pbtxt";
  write_file(options.output_file,
             is_text ? frozen.graph.to_graph_def_text() : frozen.graph.to_graph_def());

  if (options.json) {
    fmt::print("{}\n", json::object({{"inputs", json::tensors(frozen.signature.inputs)},
                                     {"outputs", json::tensors(frozen.signature.outputs)}}));
  } else {
    print_signature(frozen.signature);
  }
  return kSuccess;
}

}  // namespace tailrace::cli
