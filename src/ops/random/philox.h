#pragma once

#include <array>
#include <mutex>

#include "tailrace/attr.h"
#include "tensor/tensors.h"

// Random bits, in the order that makes a seeded op give the numbers that TensorFlow's does.

namespace tailrace {

/// The counter-based generator Philox 4x32-10, from Salmon et al., "Parallel random numbers: as
/// easy as 1, 2, 3". A copy repeats the numbers of its original.
struct Philox {
  using Block = std::array<uint32_t, 4>;

  /// From the `seed` and `seed2` attributes of an op. If both are 0 it is seeded unpredictably.
  static Philox seeded(int64_t seed, int64_t seed2);
  /// From the `seed` input of a stateless op. Throws unless that is a vector of two integers.
  static Philox from_seed_input(const Tensor& seed);

  Block next();
  /// The generator as it will be after so many blocks.
  Philox after(uint64_t blocks) const {
    return {key, low + blocks, high + (low + blocks < low ? 1 : 0)};
  }

  uint64_t key = 0;
  /// The halves of the counter.
  uint64_t low = 0;
  uint64_t high = 0;
};

inline uint64_t joined_words(uint32_t low, uint32_t high) { return low | (uint64_t{high} << 32U); }

/// Bits as a number in [0, 1).
inline float unit_float(uint32_t bits) {
  return std::bit_cast<float>(0x3F80'0000U | (bits & 0x7F'FFFFU)) - 1;
}
inline double unit_double(uint32_t high, uint32_t low) {
  return std::bit_cast<double>(joined_words(low, 0x3FF0'0000U | (high & 0xF'FFFFU))) - 1;
}

/// A generator's numbers one at a time.
class RandomStream {
 public:
  explicit RandomStream(Philox generator) : generator_(generator) {}

  uint32_t next32();
  uint64_t next64();
  /// In [0, 1).
  float next_float() { return unit_float(next32()); }
  double next_double();
  /// In [0, limit), without bias. `limit` is positive.
  uint32_t below32(uint32_t limit);
  uint64_t below64(uint64_t limit);

 private:
  Philox generator_;
  Philox::Block block_ = {};
  size_t used_ = block_.size();
};

/// The state of a node with `seed` and `seed2` attributes, for Site::own_object. Thread-safe.
class SeededGenerator : public Object {
 public:
  explicit SeededGenerator(const Attrs& attrs);

  std::string describe() const override { return "a random generator"; }
  /// A generator whose next `blocks` blocks no other caller gets.
  Philox reserve(uint64_t blocks);

 private:
  std::mutex mutex_;
  Philox generator_;
};

}  // namespace tailrace
