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
  std::unique_ptr<float, AlignedDelete> data;
  std::int64_t floats = 0;
};

}  // namespace

float* thread_scratch(std::int64_t floats) {
  thread_local Scratch scratch;
  if (floats > scratch.floats) {
    scratch.data.reset(static_cast<float*>(::operator new(floats * sizeof(float), kAlignment)));
    scratch.floats = floats;
  }
  return scratch.data.get();
}

}  // namespace tailrace::simd
