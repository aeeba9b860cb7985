#pragma once

#include <cmath>

#include "graph/op.h"

// What the ops of connectionist temporal classification share. Their inputs are logits of shape
// [time, batch, classes], and the length of each sequence.

namespace tailrace {

inline constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

/// log(exp(a) + exp(b))
inline double log_sum(double a, double b) {
  if (a == kLogOfZero || b == kLogOfZero) return a == kLogOfZero ? b : a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// The shape of the logits, checked against that of the lengths.
inline Shape logits_shape(const Fact& inputs, const Fact& lengths) {
  const Shape shape = with_rank(inputs.shape, 3, "the inputs");
  require(shape[0] != 0 && shape[2] != 0, "the inputs of shape {} need a step and a class", shape);
  return with_dim(shape, 1,
                  merge_dims(shape[1], with_rank(lengths.shape, 1, "sequence_length")[0],
                             "the batch size and the number of lengths"));
}

/// One member of a batch of float64 scores.
struct CtcSequence {
  CtcSequence(const Tensor& scores, const Tensor& lengths, int64_t index)
      : steps(lengths.data<int32_t>()[index]),
        classes(scores.dim(2)),
        stride(scores.dim(1) * classes),
        first(scores.data<double>() + (index * classes)) {
    if (steps > scores.dim(0)) {
      fail(Code::kFailedPrecondition, "sequence {} has length {}, but the inputs have {} steps",
           index, steps, scores.dim(0));
    }
    require(steps >= 0, "sequence {} has the length {}", index, steps);
  }
  const double* at(int64_t step) const { return first + (step * stride); }

  int64_t steps;
  int64_t classes;
  int64_t stride;
  const double* first;
};

}  // namespace tailrace
