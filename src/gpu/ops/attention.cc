// The planner's attention; ops/nn/attention.cc describes its attributes.

#include "base/arithmetic.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

constexpr int kRank = 4;
constexpr int64_t kQueriesInBlock = 32;
constexpr int64_t kThreadsInBlock = 128;

// A tensor as a batch of matrices, with two batch axes.
struct Matrices {
  Matrices(const Shape& stored, const Ints& axes) {
    const Ints dense = Layout::broadcast(stored, stored.rank()).strides;
    for (size_t i = 0; i < axes.size(); ++i) {
      dims[kRank - axes.size() + i] = stored[static_cast<int>(axes[i])];
      strides[kRank - axes.size() + i] = dense[axes[i]];
    }
  }

  std::array<int64_t, kRank> dims{1, 1, 1, 1};
  std::array<int64_t, kRank> strides{};
};

DeviceKernel attention(const Use& use) {
  const auto& y_axes = use.attr<Ints>("y_axes");
  const bool is_masked = use.site.inputs().size() > 3;
  const Shape mask_shape = is_masked ? use.input(3).shape : Shape();
  if (y_axes.size() > kRank) return {};
  Ints mask_axes(mask_shape.rank());
  Ints stored_axes(y_axes.size());
  for (int i = 0; i < std::ssize(mask_axes); ++i) mask_axes[i] = i;
  for (int i = 0; i < std::ssize(y_axes); ++i) stored_axes[y_axes[i]] = i;
  const Matrices q(use.input(0).shape, use.attr<Ints>("q_axes"));
  Matrices k(use.input(1).shape, use.attr<Ints>("k_axes"));
  const Matrices v(use.input(2).shape, use.attr<Ints>("v_axes"));
  const Matrices y(use.shape(), stored_axes);
  std::swap(k.strides[2], k.strides[3]);

  const auto [outer, heads, queries, width] = y.dims;
  const int64_t depth = q.dims[3];
  const int64_t blocks = outer * heads * ceil_div(queries, kQueriesInBlock);
  if (std::max(depth, width) > kWidestHeadOnDevice || blocks > INT32_MAX) return {};
  Words arguments;
  for (const Matrices& each : {q, k, v, Matrices(mask_shape, mask_axes), y}) {
    arguments.push_back(0);
    arguments.insert(arguments.end(), each.strides.begin(), each.strides.end());
  }
  arguments.insert(arguments.end(),
                   {heads, queries, v.dims[2], depth, width, word_of(use.attr<float>("scale"))});
  const Program program =
      Program::named(fmt::format("attend<{}, {}>", round_up(depth, 8), round_up(width, 8)));
  return [=](DeviceCall& c) mutable {
    constexpr size_t kWordsEach = kRank + 1;
    for (int i = 0; i < c.site().inputs().size(); ++i) {
      arguments[i * kWordsEach] = address_of(c.on_device(i));
    }
    arguments[4 * kWordsEach] = address_of(c.output());
    program({blocks, 1, kThreadsInBlock, 1}, arguments);
  };
}

}  // namespace

void add_attention(OpList& list) { list.add({"_Attention"}, attention); }

}  // namespace tailrace::gpu
