#include "simd/scratch.h"

#include <memory>
#include <new>

namespace tailrace::simd {
namespace {

constexpr std::align_val_t kAlignment{kFloatsPerCacheLine * sizeof(float)};

struct AlignedDelete {
  void operator()(float* data) const { ::operator delete(data, kAlignment); }
};

struct Scratch {
  float* at_least(std::int64_t wanted) {
    if (wanted > floats) {
      data.reset(static_cast<float*>(::operator new(wanted * sizeof(float), kAlignment)));
      floats = wanted;
    }
    return data.get();
  }

  std::unique_ptr<float, AlignedDelete> data;
  std::int64_t floats = 0;
};

}  // namespace

float* thread_scratch(std::int64_t floats) {
  thread_local Scratch scratch;
  return scratch.at_least(floats);
}

float* outer_thread_scratch(std::int64_t floats) {
  thread_local Scratch scratch;
  return scratch.at_least(floats);
}

}  // namespace tailrace::simd
