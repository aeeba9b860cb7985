#pragma once

#include "tailrace/session.h"

namespace tailrace {

/// Builds small graphs in few words.
struct Sketch {
  Operation node(const char* type, std::vector<Argument> inputs = {}, Attrs attrs = {},
                 std::vector<Operation> after = {}) {
    return graph.add({type, "", std::move(inputs), std::move(attrs), std::move(after)});
  }
  Output operator()(const char* type, std::vector<Argument> inputs = {}, Attrs attrs = {},
                    std::vector<Operation> after = {}) {
    return node(type, std::move(inputs), std::move(attrs), std::move(after)).output();
  }
  Output number(float value, std::vector<Operation> after = {}) {
    return (*this)("Const", {}, {{"value", Tensor::scalar(value)}, {"dtype", DType::kFloat32}},
                   std::move(after));
  }
  Output input(const char* name = "") {
    return graph.placeholder(DType::kFloat32, Shape::unknown(), name);
  }
  Output variable(const char* name, const Shape& shape = {}, const char* type = "VariableV2") {
    return graph.add({type, name, {}, {{"dtype", DType::kFloat32}, {"shape", shape}}}).output();
  }
  Output resource(const char* name, const Shape& shape = {}) {
    return variable(name, shape, "VarHandleOp");
  }
  Output read(const Output& handle, std::vector<Operation> after = {}) {
    return (*this)("ReadVariableOp", {handle}, {{"dtype", DType::kFloat32}}, std::move(after));
  }

  Graph graph;
};

inline float fetch(Session& session, const Output& output, const Feeds& feeds = {}) {
  return session.run(feeds, {output})[0].item<float>();
}

inline std::vector<float> floats(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

}  // namespace tailrace
