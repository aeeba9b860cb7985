#pragma once

#include <gtest/gtest.h>

#include "tensor/tensors.h"

namespace tailrace {

/// For EXPECT_TRUE: whether dtype, shape and every bit agree.
inline testing::AssertionResult same(const Tensor& actual, const Tensor& expected) {
  if (identical(actual, expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << to_string(actual, 30) << " is not " << to_string(expected, 30);
}

}  // namespace tailrace
