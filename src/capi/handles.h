#pragma once

#include <span>
#include <string>

#include "graph/to_function.h"
#include "tailrace/session.h"
#include "tensorflow/c/c_api.h"

// What the C API's opaque types are, and how its values translate. A TF_Operation is a Node.

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::vector<std::pair<std::string, std::string>> payloads = {};
};

struct TF_Tensor {
  tailrace::Tensor tensor;
};

struct TF_Graph {
  tailrace::GraphState& state() const { return tailrace::GraphState::of(graph); }

  tailrace::Graph graph;
};

struct TF_Function {
  tailrace::LooseFunction function;
};

struct TF_DeviceList {
  std::vector<tailrace::Device> devices;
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
      status->payloads.clear();
    }
    return body();
  } catch (...) {
    report_current_error(status);
    if constexpr (!std::is_void_v<decltype(body())>) return decltype(body()){};
  }
}

/// The same, but returns `otherwise` if it throws.
template <class Result, class Body>
Result guarded(TF_Status* status, Result otherwise, const Body& body) noexcept {
  guarded(status, [&] { otherwise = body(); });
  return otherwise;
}

/// What a status other than TF_OK says.
Error to_error(const TF_Status& status);

/// A caller's array, which may be null if it is empty.
template <class T>
std::span<T> items(T* first, int count) {
  require(count >= 0 && (first != nullptr || count == 0),
          "an array of {} items is null or negative", count);
  return {first, static_cast<size_t>(count)};
}

/// A caller's array, translated.
template <class Item, class T, class Convert>
std::vector<Item> list_of(T* first, int count, const Convert& convert) {
  std::vector<Item> list;
  for (T& item : items(first, count)) list.push_back(Item(convert(item)));
  return list;
}

/// Empty for null.
inline std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }
inline std::string_view bytes_of(const void* data, size_t length) {
  return data != nullptr ? std::string_view(static_cast<const char*>(data), length) : "";
}

inline TF_DataType to_c(DType dtype) { return static_cast<TF_DataType>(dtype); }
inline TF_Operation* to_c(Node* node) { return reinterpret_cast<TF_Operation*>(node); }
inline TF_Output to_c(Value value) { return {to_c(value.node), value.index}; }
inline Node* from_c(const TF_Operation* oper) {
  return reinterpret_cast<Node*>(const_cast<TF_Operation*>(oper));
}

/// These throw for what is null, and for a bad index.
inline Node& node_of(const TF_Operation* oper) {
  require(oper != nullptr, "an operation is null");
  return *from_c(oper);
}
inline Value from_c(TF_Output output) {
  Node& node = node_of(output.oper);
  if (output.index < 0 || output.index >= std::ssize(node.outputs)) {
    node.check_present();
    fail(Code::kOutOfRange, "{} has no output {}", node.describe(), output.index);
  }
  return node.output(output.index);
}
inline const Tensor& tensor_of(const TF_Tensor* tensor) {
  require(tensor != nullptr, "a tensor is null");
  return tensor->tensor;
}
Values values_of(const TF_Output* outputs, int count);
std::vector<Node*> nodes_of(const TF_Operation* const* opers, int count);
std::vector<std::string> strings_of(const char* const* texts, int count);
/// These also throw for what belongs to another graph.
std::vector<Output> outputs_in(const Graph& graph, const TF_Output* outputs, int count);
std::vector<Operation> operations_in(const Graph& graph, const TF_Operation* const* opers,
                                     int count);

/// With -1 for an unknown rank or dimension.
Shape shape_of(const int64_t* dims, int num_dims);
/// Gives the caller all the tensors or, if that throws, none.
void hand_over(std::span<Tensor> tensors, TF_Tensor** into);

/// Empty for null.
std::string_view bytes_of(const TF_Buffer* buffer);
/// Gives an empty buffer its own copy of `bytes`.
void fill(TF_Buffer* buffer, std::string_view bytes);
TF_Buffer* new_buffer(std::string_view bytes);

}  // namespace tailrace::capi
