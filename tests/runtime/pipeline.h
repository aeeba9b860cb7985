#pragma once

#include <map>

#include "graph/registry.h"
#include "support/errors.h"
#include "tailrace/session.h"
#include "tensor/tensors.h"

namespace tailrace {

/// Builds and reads datasets in few words. Inputs are named, so that one call suits every version
/// of an op: it ignores those that the op lacks, and an input that is not given is zero or empty.
class Pipeline : public testing::Test {
 protected:
  using Inputs = std::map<std::string, Argument>;

  Pipeline() {
    const auto function = [](const char* name, const char* more_arguments, const char* node,
                             const char* dtype, const char* result) {
      return fmt::format(
          R"(function {{ signature {{ name: "{}" input_arg {{ name: "x" type: DT_INT64 }} {}
             output_arg {{ name: "r" type: {} }} }} node_def {{ name: "n" {} }}
             ret {{ key: "r" value: "n:{}:0" }} }})",
          name, more_arguments, dtype, node, result);
    };
    constexpr auto kY = R"(input_arg { name: "y" type: DT_INT64 })";
    constexpr auto kWindow = R"(input_arg { name: "w" type: DT_VARIANT })";
    graph.import_graph_def(
        "library {" + function("add", kY, R"(op: "AddV2" input: ["x", "y"])", "DT_INT64", "z") +
        function("mod", kY, R"(op: "FloorMod" input: ["x", "y"])", "DT_INT64", "z") +
        function("divide", kY, R"(op: "FloorDiv" input: ["y", "x"])", "DT_INT64", "z") +
        function("less", kY, R"(op: "Less" input: ["x", "y"])", "DT_BOOL", "z") +
        function("second", kY, R"(op: "Identity" input: "y")", "DT_INT64", "output") +
        function("window", kWindow, R"(op: "Identity" input: "w")", "DT_VARIANT", "output") +
        function("count_to",
                 R"(input_arg { name: "y" type: DT_INT64 } input_arg { name: "z" type: DT_INT64 })",
                 R"(op: "RangeDataset" input: ["y", "x", "z"]
                    attr { key: "output_types" value { list { type: DT_INT64 } } }
                    attr { key: "output_shapes" value { list { shape {} } } })",
                 "DT_VARIANT", "handle") +
        "}");
  }

  Output number(int64_t value) { return graph.constant(Tensor::scalar(value)); }
  Output numbers(const Ints& values) { return graph.constant(Tensor::vector(values)); }
  Output text(std::string_view value) { return graph.constant(Tensor::scalar(value)); }
  Output yes() { return graph.constant(Tensor::scalar(true)); }
  static Argument list(std::vector<Output> outputs) { return outputs; }

  Operation node(const char* type, const Inputs& inputs = {}, const Attrs& attrs = {}) {
    OperationSpec spec{type};
    const OpSignature& signature = op_named(type).signature();
    for (const Parameter& input : signature.inputs) {
      if (inputs.contains(input.name)) {
        spec.inputs.push_back(inputs.at(input.name));
      } else if (input.is_list()) {
        spec.inputs.push_back(list({}));
      } else if (input.dtype == kResource) {
        spec.inputs.emplace_back(
            graph.add({input.name == "cache" ? "DummyMemoryCache" : "DummySeedGenerator"}));
      } else {
        spec.inputs.emplace_back(graph.constant(Tensor(input.dtype, {})));
      }
    }
    const Attrs usual = {{"output_types", dtypes},
                         {"output_shapes", Shapes(dtypes.size(), Shape::unknown())},
                         {"container", ""},
                         {"shared_name", ""},
                         {"serialized_options", ""}};
    for (const Attrs* some : {&usual, &attrs}) {
      for (const auto& [name, value] : *some) {
        if (signature.find_attr(name) != nullptr) spec.attrs.set(name, value);
      }
    }
    return graph.add(spec);
  }
  Output after(const Output& input, const char* type, Inputs inputs = {}, const Attrs& attrs = {}) {
    inputs.emplace("input_dataset", input);
    return node(type, inputs, attrs).output();
  }
  Output range(int64_t stop, int64_t start = 0, int64_t step = 1) {
    return node("RangeDataset",
                {{"start", number(start)}, {"stop", number(stop)}, {"step", number(step)}},
                {{"output_types", std::vector{kInt64}}, {"output_shapes", Shapes(1)}})
        .output();
  }
  Output slices(const Tensor& whole) {
    return node("TensorSliceDataset", {{"components", list({graph.constant(whole)})}}).output();
  }

  void run(const Operation& target) { session.run({}, {}, {target}); }
  Output iterator_over(const Output& dataset) {
    Output iterator = node("IteratorV2").output();
    run(node("MakeIterator", {{"dataset", dataset}, {"iterator", iterator}}));
    return iterator;
  }
  /// Elements are parted by spaces, components by bars and values by commas.
  std::string rest_of(const Operation& next) {
    std::vector<std::string> elements;
    try {
      for (;;) {
        std::vector<std::string> components;
        for (const Tensor& tensor : session.run({}, next.outputs()))
          components.push_back(spelled(tensor));
        elements.push_back(joined(components, "|"));
      }
    } catch (const Error& error) {
      if (error.code() != Code::kOutOfRange) throw;
    }
    return joined(elements, " ");
  }
  std::string all_of(const Output& dataset) {
    return rest_of(node("IteratorGetNext", {{"iterator", iterator_over(dataset)}}));
  }
  static std::string spelled(const Tensor& tensor) {
    if (tensor.dtype() != kString) return joined(to_ints(tensor), ",");
    std::vector<std::string> texts;
    for (const String& each : tensor.values<String>()) texts.push_back(each.str());
    return joined(texts, ",");
  }

  std::vector<DType> dtypes = {kInt64};
  Graph graph;
  Session session{graph};
};

}  // namespace tailrace
