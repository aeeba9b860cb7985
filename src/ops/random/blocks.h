#pragma once

#include <cmath>
#include <numbers>

#include "ops/random/philox.h"

// One block of random bits as four floats or two doubles.

namespace tailrace {

template <class T>
using Draws = std::array<T, sizeof(Philox::Block) / sizeof(T)>;

/// In [0, 1).
template <class T>
Draws<T> uniform_draws(Philox& generator) {
  const Philox::Block bits = generator.next();
  if constexpr (std::is_same_v<T, float>) {
    return {unit_float(bits[0]), unit_float(bits[1]), unit_float(bits[2]), unit_float(bits[3])};
  } else {
    return {unit_double(bits[0], bits[1]), unit_double(bits[2], bits[3])};
  }
}

/// Standard normal, by the transform of Box and Muller.
template <class T>
Draws<T> normal_draws(Philox& generator) {
  Draws<T> draws = uniform_draws<T>(generator);
  for (size_t i = 0; i < draws.size(); i += 2) {
    const T radius = std::sqrt(-2 * std::log(std::max(draws[i], T(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * draws[i + 1]);
    draws[i] = std::sin(angle) * radius;
    draws[i + 1] = std::cos(angle) * radius;
  }
  return draws;
}

/// Hands out the numbers of one block, last to first, before it takes another.
template <class T, Draws<T> (*kDraw)(Philox&) = uniform_draws<T>>
class DrawBuffer {
 public:
  explicit DrawBuffer(Philox& generator) : generator_(&generator) {}

  T operator()() {
    if (left_ == 0) {
      draws_ = kDraw(*generator_);
      left_ = draws_.size();
    }
    return draws_[--left_];
  }

 private:
  Philox* generator_;
  Draws<T> draws_ = {};
  size_t left_ = 0;
};

}  // namespace tailrace
