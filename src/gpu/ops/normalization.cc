// Ops that normalise the last axis.

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

// A block for each row, with a few elements for each thread.
std::optional<Grid> rows_of(const Shape& shape) {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kMostThreads = 512;
  const int64_t rows = product(shape, 0, -1);
  if (rows > INT32_MAX) return {};
  return Grid{rows, 1, std::min(round_up(ceil_div(shape[-1], 4), kWarp), kMostThreads), 1};
}

DeviceKernel softmax(const Use& use) {
  const auto grid = rows_of(use.shape());
  if (!grid) return {};
  const Program program = Program::named(
      fmt::format("softmax<{}, {}>", type_name(use.dtype()), use.type() == "LogSoftmax"));
  return [program, grid = *grid](DeviceCall& c) {
    program(grid, {address_of(c.on_device(0)), address_of(c.output()), c.output().dim(-1)});
  };
}

DeviceKernel cross_entropy(const Use& use) {
  const bool is_sparse = use.type().starts_with("Sparse");
  const Shape& shape = use.site.shape(1);
  const auto grid = rows_of(shape);
  if (!grid || use.input(0).shape != shape || (!is_sparse && use.input(1).shape != shape))
    return {};
  const std::string_view type = type_name(use.dtype());
  const Program program = Program::named(
      is_sparse ? fmt::format("sparse_cross_entropy<{}, {}>", type, type_name(use.input(1).dtype))
                : fmt::format("cross_entropy<{}>", type));
  return [=, grid = *grid, classes = shape[1]](DeviceCall& c) {
    const auto is_class = [&](int64_t label) { return label >= 0 && label < classes; };
    if (is_sparse && !std::ranges::all_of(to_ints(c.on_host(1)), is_class)) {
      c.decline();
      return;
    }
    program(grid, {address_of(c.on_device(0)), address_of(c.on_device(1)), address_of(c.output(0)),
                   address_of(c.output(1)), classes});
  };
}

// Any other axis, scale or shift is rare, and left to the host.
DeviceKernel layer_norm(const Use& use) {
  const Shape& shape = use.input(0).shape;
  const auto is_row = [&](int input) {
    const Shape& own = use.input(input).shape;
    return own.rank() > 0 && own[-1] == shape[-1] && own.elements() == shape[-1];
  };
  const auto grid = rows_of(shape);
  if (normalize_axis(use.attr<int64_t>("axis"), shape.rank()) != shape.rank() - 1 || !grid ||
      !is_row(1) || !is_row(2)) {
    return {};
  }
  return [program = Program::named("layer_norm<float>"), grid = *grid,
          epsilon = word_of(use.attr<float>("epsilon"))](DeviceCall& c) {
    program(grid,
            {address_of(c.on_device(0)), address_of(c.on_device(1)), address_of(c.on_device(2)),
             address_of(c.output()), c.output().dim(-1), epsilon});
  };
}

DeviceKernel local_response(const Use& use) {
  const int64_t count = use.shape().elements();
  Words arguments{0, 0, count, use.shape()[-1], use.attr<int64_t>("depth_radius")};
  for (const char* name : {"bias", "alpha", "beta"})
    arguments.push_back(word_of(use.attr<float>(name)));
  const Program program = Program::named(fmt::format("local_response<{}>", type_name(use.dtype())));
  return [=](DeviceCall& c) mutable {
    arguments[0] = address_of(c.on_device(0));
    arguments[1] = address_of(c.output());
    program(Grid::of(count), arguments);
  };
}

}  // namespace

void add_normalizations(OpList& list) {
  list.add({"Softmax", "LogSoftmax"}, softmax);
  list.add({"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}, cross_entropy);
  list.add({"_LayerNorm"}, layer_norm);
  list.add({"LRN"}, local_response);
}

}  // namespace tailrace::gpu
