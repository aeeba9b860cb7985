#pragma once

#include "gpu/device.h"

// Our own kernels. NVRTC compiles each for the device when it is first needed. A kernel takes one
// struct, whose members are Words.

namespace tailrace::gpu {

inline constexpr DTypes kRealTypes = kFloats | kHalves;
/// The dtypes that kernels have a C++ type for.
inline constexpr DTypes kKernelTypes = kRealTypes | kIntegers | kBool;

std::string_view type_name(DType dtype);
/// The dtype that kernels compute such values in.
inline DType wide_dtype(DType dtype) { return kHalves.has(dtype) ? kFloat32 : dtype; }

/// The threads of a block, unless a kernel has a reason for another number.
inline constexpr int64_t kThreads = 256;

struct Grid {
  /// A thread for each of `count` items.
  static Grid of(int64_t count) { return {(count + kThreads - 1) / kThreads, 1, kThreads, 1}; }

  int64_t blocks_x;
  int64_t blocks_y;
  int64_t threads_x;
  int64_t threads_y;
};

class Program {
 public:
  Program() = default;
  /// An instance of a template in src/gpu/kernels, such as "softmax<float, true>".
  static Program named(const std::string& instance);
  /// The kernel `generated`, which may use kernels/prelude.cu.
  static Program written(const std::string& source);

  /// Queues it, unless the grid is empty.
  void operator()(const Grid& grid, std::span<const Word> arguments) const;
  void operator()(const Grid& grid, std::initializer_list<Word> arguments) const {
    (*this)(grid, std::span(arguments.begin(), arguments.size()));
  }

 private:
  explicit Program(Routine routine) : routine_(std::move(routine)) {}

  Routine routine_;
};

}  // namespace tailrace::gpu
