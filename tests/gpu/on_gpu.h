#pragma once

#include "compile/layers.h"
#include "runtime/devices.h"

namespace tailrace {

/// Skips its tests on a machine with no GPU.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (Session(Graph()).devices().back().type != "GPU") GTEST_SKIP() << "there is no GPU";
  }

  /// What the GPU did during `work`.
  static Accelerator::Counts counts_of(FunctionRef<void()> work) {
    const Accelerator& gpu = *Devices::accelerator_in_use();
    const Accelerator::Counts before = gpu.counts();
    work();
    const Accelerator::Counts after = gpu.counts();
    return {after.launches - before.launches, after.replayed_launches - before.replayed_launches,
            after.bytes_sent - before.bytes_sent,
            after.bytes_brought_back - before.bytes_brought_back,
            after.bytes_held - before.bytes_held};
  }

  static testing::AssertionResult is_close(const Tensor& got, const Tensor& wanted) {
    if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape()) {
      return testing::AssertionFailure() << to_string(got) << " is not " << to_string(wanted);
    }
    const std::map<DType, double> tolerances{
        {kFloat64, 1e-12}, {kFloat32, 2e-5}, {kFloat16, 4e-3}, {kBFloat16, 3e-2}};
    const auto found = tolerances.find(got.dtype());
    const Tensor a = got.cast(kFloat64);
    const Tensor b = wanted.cast(kFloat64);
    double largest = 0;
    for (const double x : b.values<double>()) {
      if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
    }
    const double slack = found != tolerances.end() ? found->second * largest : 0;
    for (int64_t i = 0; i < a.size(); ++i) {
      const double x = a.data<double>()[i];
      const double y = b.data<double>()[i];
      if (x == y || std::abs(x - y) <= slack || (std::isnan(x) && std::isnan(y))) continue;
      return testing::AssertionFailure() << "element " << i << " of " << to_string(got.dtype())
                                         << to_string(got.shape()) << " is " << x << ", not " << y;
    }
    return testing::AssertionSuccess();
  }

  Output fed(const Tensor& value) {
    feeds.emplace_back(g.graph.placeholder(value.dtype(), value.shape()), value);
    return feeds.back().first;
  }
  Output fed(const Shape& shape, DType dtype = kFloat32, float low = -1, float high = 1) {
    return fed(g.values(shape, low, high).cast(dtype));
  }
  Output vector(const Ints& elements) { return g.graph.constant(from_ints(elements, kInt32)); }
  Output scalar(int32_t value) { return g.graph.constant(Tensor::scalar(value)); }

  /// Whether the GPU computes these all by itself, and as the CPU does, also when it replays them.
  testing::AssertionResult agrees(const std::vector<Output>& fetches) {
    constexpr int kRunsUntilReplayed = 4;
    const std::vector<Tensor> wanted =
        Session(g.graph, {.default_device = "CPU"}).run(feeds, fetches);
    Session session(g.graph, {.default_device = "GPU"});
    int64_t bytes = 0;
    for (const Tensor& result : wanted) bytes += std::ssize(result.bytes());
    for (int run = 0; run < kRunsUntilReplayed; ++run) {
      std::vector<Tensor> got;
      const auto counts = counts_of([&] { got = session.run(feeds, fetches); });
      for (size_t i = 0; i < got.size(); ++i) {
        if (auto verdict = is_close(got[i], wanted[i]); !verdict) {
          return verdict << " in " << fetches[i].name() << ", run " << run;
        }
      }
      if (counts.bytes_brought_back != bytes) {
        return testing::AssertionFailure()
               << fetches[0].name() << " brought back " << counts.bytes_brought_back
               << " bytes, and its results take " << bytes;
      }
    }
    feeds.clear();
    return testing::AssertionSuccess();
  }
  testing::AssertionResult agrees(const Output& fetch) { return agrees(std::vector{fetch}); }

  Layers g;
  Feeds feeds;
};

}  // namespace tailrace
