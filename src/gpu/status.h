#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "base/error.h"

namespace tailrace::gpu {

/// Throws RESOURCE_EXHAUSTED or INTERNAL unless it is a success.
inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a library would report it again as its own.
  fail(status == cudaErrorMemoryAllocation ? Code::kResourceExhausted : Code::kInternal, "CUDA: {}",
       cudaGetErrorString(status));
}

/// Owns a handle of one of NVIDIA's libraries.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

}  // namespace tailrace::gpu
