// Builds y = x * x + 1, and computes it and its derivative.

#include <tailrace/tailrace.h>

#include <iostream>

int main() {
  using namespace tailrace;
  Graph graph;
  const Output x = graph.placeholder(DType::kFloat32, {kUnknown}, "x");
  const Operation square = graph.add({.type = "Mul", .inputs = {x, x}});
  const Output one = graph.constant(Tensor::scalar(1.F));
  const Output y = graph.add({.type = "AddV2", .name = "y", .inputs = {square, one}}).output();
  const Output slope = gradients({y}, {x})[0];

  Session session(graph);
  for (const Tensor& result : session.run({{x, Tensor::of<float>({2}, {3, 4})}}, {y, slope})) {
    std::cout << to_string(result) << '\n';
  }
}
