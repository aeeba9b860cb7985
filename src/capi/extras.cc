// What the library has beyond TensorFlow's C API.

#include <algorithm>

#include "base/allowance.h"
#include "capi/session.h"
#include "model/editing.h"
#include "model/model_file.h"
#include "tailrace/saving.h"

using namespace tailrace;
using namespace tailrace::capi;

void TF_Session::Source::list_signatures() {
  const auto list = [&](const std::map<std::string, Output>& tensors) {
    std::vector<TR_NamedOutput>& named = listed_outputs.emplace_back();
    for (const auto& [name, output] : tensors) {
      named.push_back({name.c_str(), to_c(GraphState::of(output.operation).value_of(output))});
    }
    return named.data();
  };
  for (const auto& [name, signature] : signatures) {
    listed.push_back({name.c_str(), list(signature.inputs),
                      static_cast<int>(signature.inputs.size()), list(signature.outputs),
                      static_cast<int>(signature.outputs.size())});
  }
}

const char* TR_Version() { return TAILRACE_VERSION; }

void TR_SetAllowFiles(TF_SessionOptions* options, unsigned char allow) {
  options->options.allow_files = allow != 0;
}

void TR_SetLimit(TF_SessionOptions* options, const char* name, int64_t value, TF_Status* status) {
  guarded(status, [&] { set_limit(options->options.limits, text_of(name), value); });
}

const TR_Signature* TR_SessionSignatures(TF_Session* session, int* count) {
  *count = static_cast<int>(session->source.listed.size());
  return session->source.listed.data();
}

void TR_SessionRunSignature(TF_Session* session, const char* signature, const char* const* inputs,
                            TF_Tensor* const* input_values, int num_inputs,
                            const char* const* outputs, TF_Tensor** output_values, int num_outputs,
                            TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  guarded(status, [&] {
    NamedTensors fed;
    for (const std::string& name : strings_of(inputs, num_inputs)) {
      require(fed.emplace(name, tensor_of(*input_values++)).second, "'{}' is fed twice", name);
    }
    const std::vector<std::string> names = strings_of(outputs, num_outputs);
    const NamedTensors named = run_by_name(session->session, session->source.signatures, fed, names,
                                           {.signature = std::string(text_of(signature))});
    std::vector<Tensor> results;
    for (const std::string& name : names) results.push_back(named.at(name));
    hand_over(results, output_values);
  });
}

void TR_SessionSave(TF_Session* session, const char* folder, const TR_Signature* signatures,
                    int num_signatures, TF_Status* status) {
  guarded(status, [&] {
    require(!text_of(folder).empty(), "a SavedModel needs a folder");
    const TF_Session::Source& source = session->source;
    if (num_signatures == 0 && source.meta) {
      save_again(*source.meta, source.folder, session->session, folder);
      return;
    }
    const auto by_name = [&](const TR_NamedOutput* list, int count) {
      std::map<std::string, Output> tensors;
      for (const auto& [name, output] : items(list, count)) {
        tensors.emplace(text_of(name), outputs_in(session->session.graph(), &output, 1)[0]);
      }
      return tensors;
    };
    std::map<std::string, Signature> all;
    for (const TR_Signature& one : items(signatures, num_signatures)) {
      all.emplace(text_of(one.name), Signature{by_name(one.inputs, one.num_inputs),
                                               by_name(one.outputs, one.num_outputs)});
    }
    export_saved_model(session->session, folder, all);
  });
}

int TR_GraphRemoveUnused(TF_Graph* graph, const TF_Operation* const* kept, int num_kept,
                         TF_Status* status) {
  return guarded(status, [&] { return remove_unused(graph->graph, nodes_of(kept, num_kept)); });
}
