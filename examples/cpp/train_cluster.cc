// Fits a line on any number of ranks, each with its share of the points:
//     mpirun -np 2 train_cluster

#include <tailrace/tailrace.h>

#include <cstdio>

using namespace tailrace;

int main() {
  constexpr int kPoints = 12;
  std::vector<float> xs;
  for (int i = cluster::rank(); i < kPoints; i += cluster::size()) {
    xs.push_back(static_cast<float>(i) / kPoints);
  }

  const Graph graph;
  const GraphScope scope(graph);
  const Output x = to_output(Tensor::vector(xs));
  const Variable slope(Tensor::scalar(static_cast<float>(cluster::rank())));
  const Variable offset(Tensor::scalar(0.0F));
  const Output error = ((slope * x) + offset) - ((3 * x) + 2);
  const Output loss = build("Mean", {error * error, 0}).output();
  const Operation step = cluster::DistributedOptimizer(train::Optimizer::adam(0.1)).minimize(loss);

  Session session(graph, {.threads = 1});
  session.run({}, {}, {global_variables_initializer(graph)});
  session.run({}, {}, {cluster::broadcast(global_variables(graph))});
  for (int i = 0; i < 50; ++i) session.run({}, {}, {step});
  if (cluster::rank() == 0) {
    std::printf("%f %f\n", slope.eval(session).item<float>(), offset.eval(session).item<float>());
  }
}
