#include "capi/handles.h"

namespace tailrace::capi {

void report_current_error(TF_Status* status) noexcept {
  if (status == nullptr) return;
  status->code = TF_RESOURCE_EXHAUSTED;
  try {
    const Error error = current_error();
    status->code = static_cast<TF_Code>(error.code());
    status->message = error.what();
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
}

Error to_error(const TF_Status& status) { return {static_cast<Code>(status.code), status.message}; }

Values values_of(const TF_Output* outputs, int count) {
  return list_of<Value>(outputs, count, [](TF_Output output) { return from_c(output); });
}

std::vector<Node*> nodes_of(const TF_Operation* const* opers, int count) {
  return list_of<Node*>(opers, count, [](const TF_Operation* oper) { return &node_of(oper); });
}

std::vector<std::string> strings_of(const char* const* texts, int count) {
  return list_of<std::string>(texts, count, text_of);
}

std::vector<Output> outputs_in(const Graph& graph, const TF_Output* outputs, int count) {
  return list_of<Output>(outputs, count, [&](TF_Output output) {
    return Output{operations_in(graph, &output.oper, 1)[0], from_c(output).index};
  });
}

std::vector<Operation> operations_in(const Graph& graph, const TF_Operation* const* opers,
                                     int count) {
  GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  return list_of<Operation>(opers, count, [&](const TF_Operation* oper) {
    state.check_owns(node_of(oper));
    return state.handle(node_of(oper));
  });
}

Shape shape_of(const int64_t* dims, int num_dims) {
  return num_dims < 0 ? Shape::unknown() : Shape(items(dims, num_dims));
}

void hand_over(std::span<Tensor> tensors, TF_Tensor** into) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    into[i] = new (std::nothrow) TF_Tensor{std::move(tensors[i])};
    if (into[i] != nullptr) continue;
    while (i > 0) delete std::exchange(into[--i], nullptr);
    throw std::bad_alloc();
  }
}

std::string_view bytes_of(const TF_Buffer* buffer) {
  return buffer != nullptr ? bytes_of(buffer->data, buffer->length) : "";
}

void fill(TF_Buffer* buffer, std::string_view bytes) {
  require(buffer != nullptr && buffer->data == nullptr, "the result needs an empty buffer");
  auto* copy = new char[bytes.size()];
  bytes.copy(copy, bytes.size());
  *buffer = {copy, bytes.size(), [](void* data, size_t) { delete[] static_cast<char*>(data); }};
}

TF_Buffer* new_buffer(std::string_view bytes) {
  auto buffer = std::make_unique<TF_Buffer>();
  fill(buffer.get(), bytes);
  return buffer.release();
}

}  // namespace tailrace::capi
