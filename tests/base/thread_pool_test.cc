#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "support/errors.h"

namespace tailrace {
namespace {

void expect_each_item_once(int64_t count) {
  std::vector<int> visits(count);
  parallel_for(count, kCyclesWorthSplitting, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), count);
}

TEST(ThreadPool, CoversEveryItemOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(&pool);
    for (const int64_t count : {0, 1, 2, 13, 1000}) expect_each_item_once(count);
  }
}

TEST(ThreadPool, KeepsJobsApartHoweverFastTheyCome) {
  ThreadPool pool(4);
  const ThreadPool::Scope scope(&pool);
  for (int64_t job = 0; job < 20'000; ++job) {
    std::vector<int> visits(job % 1000 == 0 ? 70'000 : 2 + (job % 7));
    parallel_tasks(std::ssize(visits), [&](int64_t i) { ++visits[i]; });
    ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
  }
}

TEST(ThreadPool, ServesSeveralCallersAndNestedCalls) {
  ThreadPool pool(3);
  const auto caller = [&] {
    const ThreadPool::Scope scope(&pool);
    for (int i = 0; i < 50; ++i) parallel_tasks(4, [](int64_t) { expect_each_item_once(9); });
  };
  const std::jthread other(caller);
  caller();
}

TEST(ThreadPool, PassesOnAnErrorAndGoesOnWorking) {
  ThreadPool pool(4);
  const ThreadPool::Scope scope(&pool);
  EXPECT_TRUE(fails(Code::kInvalidArgument, "task 17",
                    [] { parallel_tasks(32, [](int64_t i) { require(i != 17, "task {}", i); }); }));
  expect_each_item_once(100);
}

TEST(ThreadPool, FlushesDenormalsOnlyInsideAScope) {
  const volatile float tiny = std::numeric_limits<float>::min();
  volatile float half = 1;
  {
    const ThreadPool::Scope scope(nullptr);
    half = tiny / 2;
  }
  EXPECT_EQ(half, 0);
  EXPECT_GT(tiny / 2, 0);
}

}  // namespace
}  // namespace tailrace
