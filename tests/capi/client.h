#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

// What a client of the C API needs, with nothing else of the library.

namespace client {

template <auto kDelete>
struct Deleter {
  void operator()(auto* object) const { kDelete(object); }
};
template <class T, auto kDelete>
using Owned = std::unique_ptr<T, Deleter<kDelete>>;
using Tensor = Owned<TF_Tensor, TF_DeleteTensor>;
using Buffer = Owned<TF_Buffer, TF_DeleteBuffer>;
using Graph = Owned<TF_Graph, TF_DeleteGraph>;
using Function = Owned<TF_Function, TF_DeleteFunction>;
using Handle = Owned<TFE_TensorHandle, TFE_DeleteTensorHandle>;
using Floats = std::vector<float>;
using Feeds = std::vector<std::pair<TF_Output, Floats>>;

inline std::string bytes_of(const TF_Buffer& buffer) {
  return {static_cast<const char*>(buffer.data), buffer.length};
}

/// One number is a scalar.
inline Tensor floats(const Floats& values) {
  const auto size = static_cast<int64_t>(values.size());
  Tensor tensor(TF_AllocateTensor(TF_FLOAT, &size, size == 1 ? 0 : 1, size * sizeof(float)));
  std::ranges::copy(values, static_cast<float*>(TF_TensorData(tensor.get())));
  return tensor;
}

/// Deletes the tensor. Empty for null.
inline Floats take_floats(TF_Tensor* tensor) {
  const Tensor owned(tensor);
  if (tensor == nullptr) return {};
  const auto* values = static_cast<const float*>(TF_TensorData(tensor));
  return {values, values + TF_TensorElementCount(tensor)};
}

/// A graph, and a session on it that is opened on first use.
struct Client : testing::Test {
  using Describe = std::function<void(TF_OperationDescription*)>;

  ~Client() override {
    TF_DeleteSession(opened, status);
    TF_DeleteStatus(status);
  }

  testing::AssertionResult ok() const { return failed(TF_OK, ""); }
  testing::AssertionResult failed(TF_Code code, const std::string& text) const {
    const std::string message = TF_Message(status);
    if (TF_GetCode(status) == code && message.find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the status is " << TF_GetCode(status) << ": " << message;
  }

  TF_Output add_to(TF_Graph* into, const char* type, const char* name,
                   const std::vector<TF_Output>& inputs, const Describe& describe = {}) {
    TF_OperationDescription* description = TF_NewOperation(into, type, name);
    for (const TF_Output& input : inputs) TF_AddInput(description, input);
    if (describe) describe(description);
    return {TF_FinishOperation(description, status), 0};
  }
  TF_Output add(const char* type, const char* name, const std::vector<TF_Output>& inputs,
                const Describe& describe = {}) {
    return add_to(graph.get(), type, name, inputs, describe);
  }
  TF_Output placeholder(const char* name, TF_DataType type = TF_FLOAT, TF_Graph* into = nullptr) {
    return add_to(into != nullptr ? into : graph.get(), "Placeholder", name, {},
                  [&](auto* d) { TF_SetAttrType(d, "dtype", type); });
  }
  TF_Output constant(const char* name, const Floats& values, TF_Graph* into = nullptr) {
    return add_to(into != nullptr ? into : graph.get(), "Const", name, {}, [&](auto* d) {
      TF_SetAttrType(d, "dtype", TF_FLOAT);
      TF_SetAttrTensor(d, "value", floats(values).get(), status);
    });
  }
  TF_Output named(const char* name) const {
    return {TF_GraphOperationByName(graph.get(), name), 0};
  }

  TF_Session* session() {
    if (opened == nullptr) opened = TF_NewSession(graph.get(), nullptr, status);
    return opened;
  }
  Floats run(TF_Output fetch, const Feeds& feeds = {}) {
    std::vector<TF_Output> inputs;
    std::vector<TF_Tensor*> values;
    for (const auto& [input, value] : feeds) {
      inputs.push_back(input);
      values.push_back(floats(value).release());
    }
    TF_Tensor* result = nullptr;
    TF_SessionRun(session(), nullptr, inputs.data(), values.data(), static_cast<int>(feeds.size()),
                  &fetch, &result, 1, nullptr, 0, nullptr, status);
    std::ranges::for_each(values, TF_DeleteTensor);
    return take_floats(result);
  }

  TF_Status* status = TF_NewStatus();
  Graph graph{TF_NewGraph()};
  TF_Session* opened = nullptr;
};

}  // namespace client
