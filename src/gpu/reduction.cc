#include "gpu/reduction.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tailrace::gpu {
namespace {

// A thread that would take more elements than this shares them, if the device has room for it.
constexpr int64_t kLongRun = 64;
constexpr int64_t kShortRun = 8;
constexpr int64_t kBlocksToFillDevice = 1024;

int64_t power_of_two(int64_t wanted, int64_t most) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::min(wanted, most))));
}

}  // namespace

Reduction::Reduction(std::string_view fold, DType from, const Shape& shape, const Ints& axes,
                     DType to, int64_t divisor)
    : wide_(wide_dtype(from)), divisor_(divisor) {
  std::vector<bool> is_folded(shape.rank());
  for (const int64_t axis : axes) is_folded[normalize_axis(axis, shape.rank())] = true;
  // Neighbouring axes go together, the innermost first.
  int64_t inner = 1;
  for (int axis = shape.rank(); axis > 0;) {
    int64_t length = 1;
    while (axis > 0 && (is_folded[axis - 1] || shape[axis - 1] == 1)) length *= shape[--axis];
    if (length > 1) add_passes(product(shape, 0, axis), length, inner);
    while (axis > 0 && !is_folded[axis - 1]) inner *= shape[--axis];
  }
  if (passes_.empty()) add_passes(shape.elements(), 1, 1);
  for (Pass& pass : passes_) {
    pass.program = Program::named(
        fmt::format("fold<{}, {}, {}>", type_name(&pass == &passes_.front() ? from : wide_),
                    type_name(&pass == &passes_.back() ? to : wide_), fold));
  }
}

void Reduction::add_passes(int64_t outer, int64_t length, int64_t inner) {
  constexpr int64_t kWarp = 32;
  const int64_t results = outer * inner;
  const int64_t most_lanes = inner > 1 ? kThreads / power_of_two(results, kWarp) : kThreads;
  const int64_t lanes = power_of_two(ceil_div(length, 4), most_lanes);
  const int64_t results_each = kThreads / lanes;
  const int64_t blocks = ceil_div(results, results_each);
  const int64_t chunks = length / lanes > kLongRun ? std::min(ceil_div(kBlocksToFillDevice, blocks),
                                                              length / lanes / kShortRun)
                                                   : 1;
  passes_.push_back({outer, length, inner,
                     inner > 1 ? Grid{blocks, chunks, results_each, lanes}
                               : Grid{blocks, chunks, lanes, results_each}});
  if (chunks > 1) add_passes(outer, chunks, inner);
}

void Reduction::operator()(const Tensor& x, Tensor& y) const {
  Tensor from = x;
  for (const Pass& pass : passes_) {
    const bool is_last = &pass == &passes_.back();
    const int64_t results = pass.outer * pass.inner;
    Tensor to = is_last ? y : device().allocate(wide_, {results * pass.grid.blocks_y});
    pass.program(pass.grid, {address_of(from), address_of(to), results, pass.length, pass.inner,
                             ceil_div(pass.length, pass.grid.blocks_y), is_last ? divisor_ : 1});
    from = std::move(to);
  }
}

}  // namespace tailrace::gpu
