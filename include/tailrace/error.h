#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tailrace {

/// Why a call failed. The numbers are those of TensorFlow and gRPC.
enum class Code {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

/// The code's usual spelling, such as "INVALID_ARGUMENT".
std::string_view to_string(Code code);

/// The exception that the library throws. The object that threw it stays usable.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message);

  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

}  // namespace tailrace
