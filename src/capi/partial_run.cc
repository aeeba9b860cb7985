// Partial runs.

#include <algorithm>

#include "capi/session.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

struct Pending {
  PartialRun run;
  bool has_begun = false;
};

// A handle is a string, which a caller may copy, and is deleted with no session at hand.
struct Handles {
  std::mutex mutex;
  std::map<std::string, Pending, std::less<>> runs;
  uint64_t made = 0;
};

Handles& handles() {
  static auto* const kHandles = new Handles;  // Finalisers may run during exit.
  return *kHandles;
}

Pending begin_stage(std::string_view handle) {
  const std::lock_guard lock(handles().mutex);
  const auto found = handles().runs.find(handle);
  require(found != handles().runs.end(), "there is no partial run '{}'", handle);
  return {found->second.run, std::exchange(found->second.has_begun, true)};
}

}  // namespace

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs, int num_inputs,
                         const TF_Output* outputs, int num_outputs,
                         const TF_Operation* const* targets, int num_targets, const char** handle,
                         TF_Status* status) {
  *handle = guarded(status, [&] {
    require(session != nullptr, "the session is null");
    const Graph graph = session->session.graph();
    const PartialRun run(session->session, outputs_in(graph, inputs, num_inputs),
                         outputs_in(graph, outputs, num_outputs),
                         operations_in(graph, targets, num_targets));
    const std::lock_guard lock(handles().mutex);
    return handles()
        .runs.emplace(std::to_string(++handles().made), Pending{run})
        .first->first.c_str();
  });
}

void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                    TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                    TF_Tensor** output_values, int num_outputs,
                    const TF_Operation* const* /*targets*/, int /*num_targets*/,
                    TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  guarded(status, [&] {
    require(session != nullptr, "the session is null");
    const Graph graph = session->session.graph();
    Feeds feeds;
    for (const Output& input : outputs_in(graph, inputs, num_inputs)) {
      feeds.emplace_back(input, tensor_of(*input_values++));
    }
    Pending pending = begin_stage(text_of(handle));
    // An earlier stage has run every target that it could.
    if (pending.has_begun && num_inputs == 0 && num_outputs == 0) return;
    std::vector<Tensor> results = pending.run.run(feeds, outputs_in(graph, outputs, num_outputs));
    hand_over(results, output_values);
  });
}

void TF_DeletePRunHandle(const char* handle) {
  decltype(Handles::runs)::node_type ended;  // Freed after the lock is.
  const std::lock_guard lock(handles().mutex);
  const auto found = handles().runs.find(text_of(handle));
  if (found != handles().runs.end()) ended = handles().runs.extract(found);
}
