#pragma once

#include "gpu/program.h"

namespace tailrace::gpu {

/// Folds a tensor that is not empty along some of its axes.
class Reduction {
 public:
  /// `fold` is Sum, Prod, Max or Min. The results, of dtype `to`, are divided by `divisor`.
  Reduction(std::string_view fold, DType from, const Shape& shape, const Ints& axes, DType to,
            int64_t divisor = 1);

  void operator()(const Tensor& x, Tensor& y) const;

 private:
  /// [outer, length, inner] becomes [outer, grid.blocks_y, inner].
  struct Pass {
    int64_t outer;
    int64_t length;
    int64_t inner;
    Grid grid = {};
    Program program = {};
  };

  void add_passes(int64_t outer, int64_t length, int64_t inner);

  std::vector<Pass> passes_;
  DType wide_;
  int64_t divisor_;
};

}  // namespace tailrace::gpu
