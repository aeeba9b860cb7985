#pragma once

#include "gpu/epilogue.h"

namespace tailrace::gpu {

/// A batch of products of dense, row-major matrices: [m, k] by [k, n]. No size is 0.
struct Product {
  /// Whether the library can count that high.
  bool is_within_limits() const { return std::max({m, n, k, batch}) <= INT32_MAX; }
  /// Tensor cores want the inner axis last in both operands.
  bool uses_tensor_cores() const {
    return kHalves.has(dtype) || (dtype == kFloat32 && allows_tf32);
  }

  DType dtype;
  bool allows_tf32;
  int64_t m;
  int64_t n;
  int64_t k;
  bool transposes_a = false;
  bool transposes_b = false;
  int64_t batch = 1;
  /// Whether one matrix serves the whole batch.
  bool repeats_a = false;
  bool repeats_b = false;
};

/// Queues it on cuBLASLt. The first time that the process sees such a product, it times the
/// library's likeliest algorithms on it, and keeps the fastest.
void multiply(const Product& product, const Tensor& a, const Tensor& b, Tensor& y,
              const Epilogue& epilogue = {}, const Epilogue::Inputs& inputs = {});

}  // namespace tailrace::gpu
