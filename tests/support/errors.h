#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/function_ref.h"
#include "tailrace/error.h"

namespace tailrace {

/// For EXPECT_TRUE: whether `action` throws an Error with this code and `text` in its message.
inline testing::AssertionResult fails(Code code, std::string_view text,
                                      FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw " << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "did not throw";
}

}  // namespace tailrace
