#include "base/system_error.h"

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace tailrace {
namespace {

Code code_of(int number) {
  switch (number) {
    case ENOENT:
      return Code::kNotFound;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return Code::kResourceExhausted;
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case EPIPE:
      return Code::kFailedPrecondition;
    case ENAMETOOLONG:
    case EINVAL:
    case ESPIPE:
      return Code::kInvalidArgument;
    default:
      return Code::kUnknown;
  }
}

}  // namespace

void fail_system(int number, std::string_view context) {
  fail(code_of(number), "{}: {}", context, std::generic_category().message(number));
}

}  // namespace tailrace
