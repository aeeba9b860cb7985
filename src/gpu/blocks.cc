#include "gpu/blocks.h"

#include <bit>
#include <utility>

#include "gpu/status.h"

namespace tailrace::gpu {
namespace {

// To three significant bits, which bounds what ever-changing shapes can leave idle.
size_t rounded_up(size_t bytes) {
  const size_t last_byte = std::max(bytes, 2 * kAlignment) - 1;
  const size_t shift = std::bit_width(last_byte) - 3;
  return ((last_byte >> shift) + 1) << shift;
}

}  // namespace

Blocks::Block Blocks::reuse(size_t bytes) {
  const size_t size = rounded_up(bytes);
  const std::lock_guard lock(mutex_);
  const auto found = idle_.lower_bound({size, 0});
  if (found == idle_.end() || found->first.first != size) return {};
  const Block block{found->second, size, found->first.second};
  idle_.erase(found);
  return block;
}

Blocks::Block Blocks::add(size_t bytes) {
  Block block{.bytes = rounded_up(bytes)};
  const cudaError_t status = cudaMalloc(&block.address, block.bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return {};
  }
  check(status);
  const std::lock_guard lock(mutex_);
  block.number = ++blocks_added_;
  bytes_held_ += block.bytes;
  return block;
}

void Blocks::give_back(const Block& block) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(std::pair(block.bytes, block.number), block.address);
}

void Blocks::free_idle() {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, address] : std::exchange(idle_, {})) {
    bytes_held_ -= key.first;
    cudaFree(address);
  }
}

size_t Blocks::bytes_held() const {
  const std::lock_guard lock(mutex_);
  return bytes_held_;
}

}  // namespace tailrace::gpu
