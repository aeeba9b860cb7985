// Uniform numbers, as dropout draws them on every step. They are the host's, bit for bit.

#include "base/arithmetic.h"
#include "gpu/ops/table.h"
#include "ops/random/source.h"

namespace tailrace::gpu {
namespace {

DeviceKernel uniform(const Use& use) {
  if (use.dtype() != kFloat32) return {};
  return [source = RandomSource(use.site),
          program = Program::named("draw_uniform<float>")](DeviceCall& c) {
    const Tensor& y = c.output();
    const Philox generator =
        source.take(c.host_call(0, c.site().inputs().size()), y.size() * kBlocksPerResult);
    // As a tensor, since a launch whose arguments change could not be replayed.
    const Tensor state =
        device().copy_of(Tensor::of<uint64_t>({3}, {generator.key, generator.low, generator.high}));
    program(Grid::of(ceil_div(y.size(), 4)), {address_of(state), address_of(y), y.size()});
  };
}

}  // namespace

void add_random(OpList& list) {
  list.add({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"}, uniform);
}

}  // namespace tailrace::gpu
