#include "ops/random/philox.h"

#include <unistd.h>

namespace tailrace {
namespace {

// Draws that would favour the low remainders are thrown away.
template <class T>
T unbiased_below(T limit, RandomStream& stream, T (RandomStream::*draw)()) {
  const T least = std::has_single_bit(limit) ? 0 : (~T() % limit) + 1;
  T bits = (stream.*draw)();
  while (bits < least) bits = (stream.*draw)();
  return bits % limit;
}

}  // namespace

Philox Philox::seeded(int64_t seed, int64_t seed2) {
  std::array seeds = {static_cast<uint64_t>(seed), static_cast<uint64_t>(seed2)};
  if (seed == 0 && seed2 == 0 && getentropy(seeds.data(), sizeof seeds) != 0) {
    fail(Code::kUnavailable, "the system gives no random bytes; set a seed");
  }
  return {seeds[0], 0, seeds[1]};
}

Philox Philox::from_seed_input(const Tensor& seed) {
  require(seed.shape() == Shape{2}, "the seed must have shape [2], but has {}", seed.shape());
  const Tensor words = seed.cast(kUInt64);
  // One block under a fixed key mixes the seed, so that neither half of it need be good.
  constexpr uint64_t kMixingKey = 0x0246'1E29'3EC8'F720;
  const Block mixed =
      Philox{kMixingKey, words.data<uint64_t>()[0], words.data<uint64_t>()[1]}.next();
  return {joined_words(mixed[0], mixed[1]), 0, joined_words(mixed[2], mixed[3])};
}

Philox::Block Philox::next() {
  const auto lower = [](uint64_t x) { return static_cast<uint32_t>(x); };
  const auto upper = [](uint64_t x) { return static_cast<uint32_t>(x >> 32U); };
  Block x = {lower(low), upper(low), lower(high), upper(high)};
#pragma GCC unroll 10
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD251'1F53} * x[0];
    const uint64_t second = uint64_t{0xCD9E'8D57} * x[2];
    x = {upper(second) ^ x[1] ^ (lower(key) + (round * 0x9E37'79B9U)), lower(second),
         upper(first) ^ x[3] ^ (upper(key) + (round * 0xBB67'AE85U)), lower(first)};
  }
  *this = after(1);
  return x;
}

uint32_t RandomStream::next32() {
  if (used_ == block_.size()) {
    block_ = generator_.next();
    used_ = 0;
  }
  return block_[used_++];
}

uint64_t RandomStream::next64() {
  const uint32_t low = next32();
  return joined_words(low, next32());
}

double RandomStream::next_double() {
  const uint32_t high = next32();
  return unit_double(high, next32());
}

uint32_t RandomStream::below32(uint32_t limit) {
  return unbiased_below(limit, *this, &RandomStream::next32);
}
uint64_t RandomStream::below64(uint64_t limit) {
  return unbiased_below(limit, *this, &RandomStream::next64);
}

SeededGenerator::SeededGenerator(const Attrs& attrs)
    : generator_(
          Philox::seeded(attrs.get_or<int64_t>("seed", 0), attrs.get_or<int64_t>("seed2", 0))) {}

Philox SeededGenerator::reserve(uint64_t blocks) {
  const std::lock_guard lock(mutex_);
  return std::exchange(generator_, generator_.after(blocks));
}

}  // namespace tailrace
