#include "base/error.h"

#include <array>
#include <new>

namespace tailrace {

std::string_view to_string(Code code) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND",
       "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
       "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS",
       "UNAUTHENTICATED"});
  const auto index = static_cast<size_t>(code);
  return index < kNames.size() ? kNames[index] : "UNKNOWN";
}

Error::Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

void throw_error(Code code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::length_error&) {
    return {Code::kResourceExhausted, "a size is too large to allocate"};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (...) {
    return {Code::kUnknown, "an exception of an unknown type was thrown"};
  }
}

void rethrow_within(std::string_view context) {
  const Error error = current_error();
  fail(error.code(), "{}: {}", context, error.what());
}

}  // namespace tailrace
