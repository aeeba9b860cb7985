#pragma once

#include <string>

#include "graph/graph_state.h"
#include "tailrace/session.h"
#include "tensorflow/c/c_api.h"

// What the C API's opaque types are, and how its values translate. A TF_Operation is a Node.

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

struct TF_Tensor {
  tailrace::Tensor tensor;
};

struct TF_Graph {
  tailrace::GraphState& state() const { return tailrace::GraphState::of(graph); }

  tailrace::Graph graph;
};

namespace tailrace::capi {

/// Inside a catch block. `status` may be null.
void report_current_error(TF_Status* status) noexcept;

/// Runs `body` and sets `status`. Returns what `body` does, or zero if it throws.
template <class Body>
auto guarded(TF_Status* status, const Body& body) noexcept {
  try {
    if (status != nullptr) {
      status->code = TF_OK;
      status->message.clear();
    }
    return body();
  } catch (...) {
    report_current_error(status);
    return decltype(body())();
  }
}

inline TF_Operation* to_c(Node* node) { return reinterpret_cast<TF_Operation*>(node); }
inline TF_Output to_c(Value value) { return {to_c(value.node), value.index}; }
inline Node* from_c(const TF_Operation* oper) {
  return reinterpret_cast<Node*>(const_cast<TF_Operation*>(oper));
}

/// Throws for a null operation or a bad index.
inline Value from_c(TF_Output output) {
  Node* node = from_c(output.oper);
  require(node != nullptr, "an output's operation is null");
  if (output.index < 0 || output.index >= std::ssize(node->outputs)) {
    fail(Code::kOutOfRange, "{} has no output {}", node->describe(), output.index);
  }
  return node->output(output.index);
}

/// Empty for null.
std::string_view bytes_of(const TF_Buffer* buffer);
/// Gives an empty buffer its own copy of `bytes`.
void fill(TF_Buffer& buffer, std::string_view bytes);

}  // namespace tailrace::capi
