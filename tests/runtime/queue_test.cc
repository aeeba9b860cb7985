#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "tailrace/tailrace.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<int>;

Numbers numbers_in(const Tensor& tensor) {
  return {tensor.values<int>().begin(), tensor.values<int>().end()};
}

template <class F>
Code code_of(F&& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return Code::kOk;
}

// A queue of at most two integers.
class QueueTest : public testing::Test {
 protected:
  Operation put(const Numbers& numbers) {
    const std::vector<Output> batch = {graph.constant(Tensor::vector(numbers))};
    return graph.add({.type = "QueueEnqueueManyV2", .inputs = {queue, batch}});
  }
  Output take(int count, const char* type = "QueueDequeueManyV2") {
    return graph
        .add({.type = type,
              .inputs = {queue, graph.constant(Tensor::scalar(count))},
              .attrs = {{"component_types", dtypes}}})
        .output();
  }
  Operation close(bool cancels = false) {
    return graph.add({.type = "QueueCloseV2",
                      .inputs = {queue},
                      .attrs = {{"cancel_pending_enqueues", cancels}}});
  }

  void run(const Operation& target) { session.run({}, {}, {target}); }
  Numbers fetch(const Output& output, std::chrono::milliseconds timeout = 0ms) {
    return numbers_in(session.run({}, {output}, {}, {timeout})[0]);
  }
  std::future<void> start(const Operation& target) {
    return std::async(std::launch::async, [this, target] { run(target); });
  }
  void await_size(int wanted) {
    while (fetch(size)[0] != wanted) std::this_thread::yield();
  }
  /// Returns once the dequeue has taken the number 1 and is waiting for more.
  std::future<Numbers> blocked_take(int count, const char* type = "QueueDequeueManyV2") {
    run(put({1}));
    auto taken =
        std::async(std::launch::async, [this, batch = take(count, type)] { return fetch(batch); });
    await_size(0);
    return taken;
  }

  std::vector<DType> dtypes{DType::kInt32};
  Graph graph;
  Operation queue = graph.add(
      {.type = "FIFOQueueV2",
       .attrs = {{"component_types", dtypes}, {"shapes", std::vector<Shape>(1)}, {"capacity", 2}}});
  Output size = graph.add({.type = "QueueSizeV2", .inputs = {queue}}).output();
  Session session{graph, {.timeout = 60s}};
};

TEST_F(QueueTest, AnotherThreadsEnqueueWakesADequeue) {
  auto taken = blocked_take(2);
  run(put({2}));
  EXPECT_EQ(taken.get(), Numbers({1, 2}));
}

TEST_F(QueueTest, ClosingTheSessionCancelsADequeue) {
  auto taken = blocked_take(2);
  session.close();
  EXPECT_EQ(code_of([&] { taken.get(); }), Code::kCancelled);
}

TEST_F(QueueTest, ADequeueThatTimesOutLosesNothing) {
  run(put({1, 2}));
  EXPECT_EQ(code_of([&] { fetch(take(3), 20ms); }), Code::kDeadlineExceeded);
  EXPECT_EQ(fetch(take(2)), Numbers({1, 2}));
}

TEST_F(QueueTest, AnEnqueueThatTimesOutLeavesTheLine) {
  const Operation three = put({1, 2, 3});
  EXPECT_EQ(code_of([&] { session.run({}, {}, {three}, {200ms}); }), Code::kDeadlineExceeded);
  EXPECT_EQ(fetch(take(2)), Numbers({1, 2}));
  EXPECT_EQ(fetch(size), Numbers({0}));
}

TEST_F(QueueTest, OneRunMovesMoreThanTheCapacityWhicheverStepIsFirst) {
  const Numbers numbers = {1, 2, 3, 4, 5, 6, 7};
  const Output early = take(7);
  const Operation enqueue = put(numbers);
  const Output late = take(7);
  for (const Output& batch : {early, late, early}) {
    EXPECT_EQ(numbers_in(session.run({}, {batch}, {enqueue})[0]), numbers);
  }
}

TEST_F(QueueTest, AClosedQueueGivesWhatItHasAndTakesNoMore) {
  run(put({1, 2}));
  run(close());
  EXPECT_EQ(code_of([&] { run(put({3})); }), Code::kCancelled);
  EXPECT_EQ(code_of([&] { fetch(take(3)); }), Code::kOutOfRange);
  EXPECT_EQ(fetch(take(3, "QueueDequeueUpToV2")), Numbers({1, 2}));
  EXPECT_EQ(code_of([&] { fetch(take(3, "QueueDequeueUpToV2")); }), Code::kOutOfRange);
}

TEST_F(QueueTest, ClosingEndsAWaitingDequeueAndKeepsItsElements) {
  auto taken = blocked_take(2);
  run(close());
  EXPECT_EQ(code_of([&] { taken.get(); }), Code::kOutOfRange);
  EXPECT_EQ(fetch(take(1)), Numbers({1}));
}

TEST_F(QueueTest, ClosingShortensAWaitingDequeueUpTo) {
  auto taken = blocked_take(5, "QueueDequeueUpToV2");
  run(close());
  EXPECT_EQ(taken.get(), Numbers({1}));
}

TEST_F(QueueTest, ClosingLetsAWaitingEnqueueFinish) {
  auto enqueued = start(put({1, 2, 3}));
  await_size(2);
  auto closed = start(close());
  EXPECT_EQ(fetch(take(4, "QueueDequeueUpToV2")), Numbers({1, 2, 3}));
  enqueued.get();
  closed.get();
}

TEST_F(QueueTest, ClosingCanCancelAWaitingEnqueue) {
  auto enqueued = start(put({1, 2, 3}));
  await_size(2);
  run(close(true));
  EXPECT_EQ(code_of([&] { enqueued.get(); }), Code::kCancelled);
  EXPECT_EQ(fetch(take(4, "QueueDequeueUpToV2")), Numbers({1, 2}));
}

TEST_F(QueueTest, BatchesOfConcurrentRunsStayWhole) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 50;
  std::vector<std::future<void>> threads;
  for (int t = 0; t < kThreads; ++t) {
    threads.push_back(std::async(std::launch::async, [this, enqueue = put({t, t, t})] {
      for (int i = 0; i < kRounds; ++i) run(enqueue);
    }));
    threads.push_back(std::async(std::launch::async, [this, batch = take(3)] {
      for (int i = 0; i < kRounds; ++i) {
        const Numbers numbers = fetch(batch);
        EXPECT_EQ(numbers, Numbers(3, numbers[0]));
      }
    }));
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(fetch(size), Numbers({0}));
}

TEST_F(QueueTest, KeepsItsOwnCopyOfAFeed) {
  const Output fed = graph.placeholder(DType::kInt32);
  Tensor value = Tensor::scalar(1);
  session.run({{fed, value}}, {},
              {graph.add({.type = "QueueEnqueueV2", .inputs = {queue, std::vector{fed}}})});
  *value.data<int>() = 2;
  EXPECT_EQ(fetch(take(1)), Numbers({1}));
}

}  // namespace
}  // namespace tailrace
