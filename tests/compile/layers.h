#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "compile/plan.h"
#include "graph/graph_state.h"
#include "support/sketch.h"

namespace tailrace {

/// Writes layers out as model libraries do, with seeded weights.
struct Layers : Sketch {
  explicit Layers(unsigned seed = 0) : random(seed) {}

  int pick(int count) { return static_cast<int>(random() % count); }
  Tensor values(const Shape& shape, float low = -1, float high = 1) {
    Tensor tensor(kFloat32, shape);
    for (float& x : tensor.values<float>()) x = std::uniform_real_distribution(low, high)(random);
    return tensor;
  }
  Output ints(const Shape& shape, const std::vector<int32_t>& elements) {
    return graph.constant(Tensor::of(shape, elements));
  }

  /// A constant, or with `uses_variables` any of that, a resource variable and a reference.
  Output weights(const Shape& shape, float low = -1, float high = 1) {
    const int kind = uses_variables ? pick(3) : 0;
    if (kind == 0) return graph.constant(values(shape, low, high));
    const std::string name = "w" + std::to_string(variables.size());
    const Output state = kind == 1 ? resource(name.c_str(), shape) : variable(name.c_str(), shape);
    const Output value = input();
    variables.push_back(
        {node(kind == 1 ? "AssignVariableOp" : "Assign", {state, value}), value, shape, low, high});
    return kind == 1 ? read(state) : (*this)("Identity", {state});
  }

  Output add(const Output& a, const Output& b) { return (*this)("AddV2", {a, b}); }
  Output mul(const Output& a, const Output& b) { return (*this)("Mul", {a, b}); }
  Output convolve(const Output& x, const Output& filter, const char* padding = "SAME",
                  const char* type = "Conv2D") {
    return (*this)(type, {x, filter}, {{"strides", Ints(4, 1)}, {"padding", padding}});
  }
  Operation batch_norm(const Output& x, int64_t n, bool is_training = false) {
    return node("FusedBatchNormV3",
                {x, weights({n}), weights({n}), weights({n}), weights({n}, 1, 2)},
                {{"is_training", is_training}, {"epsilon", 0.25F}});
  }
  Output dilated(const Output& x, const Output& filter, const char* type) {
    const Output spread =
        (*this)("SpaceToBatchND", {x, ints({2}, {2, 2}), ints({2, 2}, {2, 3, 2, 2})});
    return (*this)("BatchToSpaceND", {convolve(spread, filter, "VALID", type), ints({2}, {2, 2}),
                                      ints({2, 2}, {0, 1, 0, 0})});
  }
  Output gelu(const Output& x) {
    const Output scaled = (*this)("RealDiv", {x, number(std::numbers::sqrt2_v<float>)});
    return mul(mul(x, number(0.5F)), add(number(1), (*this)("Erf", {scaled})));
  }
  Output gelu_tanh(const Output& x) {
    const Output inner = add(x, mul(number(0.044715F), (*this)("Pow", {x, number(3)})));
    const Output gate = add(number(1), (*this)("Tanh", {mul(number(0.7978846F), inner)}));
    return mul(x, mul(number(0.5F), gate));
  }
  Output swish(const Output& x) { return mul((*this)("Sigmoid", {x}), x); }
  Output hard_swish(const Output& x) {
    return mul(x, mul((*this)("Relu6", {add(x, number(3))}), number(1.0F / 6)));
  }
  Output layer_norm(const Output& x, const Shape& weights_shape, int axis = -1) {
    const auto mean_of = [&](const Output& y) {
      return (*this)("Mean", {y, ints({1}, {axis})}, {{"keep_dims", true}});
    };
    const Output mean = mean_of(x);
    const Output variance =
        mean_of((*this)("SquaredDifference", {x, (*this)("StopGradient", {mean})}));
    const Output gain =
        mul((*this)("Rsqrt", {add(variance, number(0.25F))}), weights(weights_shape));
    return add(mul(x, gain), (*this)("Sub", {weights(weights_shape), mul(mean, gain)}));
  }

  /// The types of the ops that the plan runs, in order.
  std::string steps(const std::vector<Output>& feeds, const std::vector<Output>& fetches) const {
    const GraphState& state = GraphState::of(graph);
    Request request;
    for (const Output& feed : feeds) request.feeds.push_back(state.value_of(feed));
    for (const Output& output : fetches) request.fetches.push_back(state.value_of(output));
    Store store;
    DerivedValues derived(store);
    std::vector<std::string> types;
    for (const Step& step : make_plan(request, state.library(), store, derived, true).steps) {
      if (step.kind == Step::Kind::kKernel) types.push_back(step.op->name());
    }
    return joined(types, " ");
  }

  struct Variable {
    Operation assign;
    Output value;
    Shape shape;
    float low;
    float high;
  };

  std::mt19937 random;
  bool uses_variables = false;
  std::vector<Variable> variables;
};

/// The same graph, with and without the planner's rewrites.
struct TwinSessions {
  explicit TwinSessions(const Graph& graph)
      : fused(graph, {.threads = 3}), plain(graph, {.optimize = false}) {}

  void assign(Layers& layers, const Layers::Variable& variable) {
    const Feeds feeds{{variable.value, layers.values(variable.shape, variable.low, variable.high)}};
    fused.run(feeds, {}, {variable.assign});
    plain.run(feeds, {}, {variable.assign});
  }

  testing::AssertionResult agree(const Feeds& feeds, const std::vector<Output>& fetches) {
    const std::vector<Tensor> got = fused.run(feeds, fetches);
    const std::vector<Tensor> wanted = plain.run(feeds, fetches);
    for (size_t i = 0; i < got.size(); ++i) {
      bool is_close = got[i].shape() == wanted[i].shape();
      float largest = 1;
      for (const float x : wanted[i].values<float>()) largest = std::max(largest, std::abs(x));
      for (int64_t j = 0; is_close && j < got[i].size(); ++j) {
        is_close =
            std::abs(got[i].data<float>()[j] - wanted[i].data<float>()[j]) <= 1e-4F * largest;
      }
      if (!is_close) {
        return testing::AssertionFailure() << fetches[i].name() << " is " << to_string(got[i])
                                           << ", not " << to_string(wanted[i]);
      }
    }
    return testing::AssertionSuccess();
  }

  Session fused;
  Session plain;
};

}  // namespace tailrace
