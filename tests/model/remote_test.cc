#include "tailrace/remote.h"

#include <gtest/gtest.h>

#include "model/server.h"
#include "tailrace/tailrace.h"

namespace tailrace {
namespace {

TEST(Remote, AVariableOutlivesItsClientUntilAReset) {
  std::unique_ptr<Server> server;
  try {
    server = Server::start({.grpc = "0"});
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
    GTEST_SKIP() << error.what();
  }
  const std::string target = server->urls()[0];
  const Graph graph;
  const GraphScope scope(graph);
  const Variable count(Tensor::scalar(4));
  remote::connect(target, graph).run({}, {}, {count.initializer()});
  EXPECT_EQ(remote::connect(target, graph).run({}, {count.assign_add(1)})[0].item<int>(), 5);
  EXPECT_THROW(count.eval(remote::connect(target, graph, {.isolate_state = true})), Error);
  EXPECT_THROW(count.eval(remote::connect("local", graph)), Error);
  remote::reset(target);
  EXPECT_THROW(count.eval(remote::connect(target, graph)), Error);
}

}  // namespace
}  // namespace tailrace
