#include "base/file_policy.h"

#include <algorithm>
#include <filesystem>

#include "base/allowance.h"
#include "base/error.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

thread_local const FileGrant* current_grant = nullptr;

// Empty if that cannot be told.
std::string where_it_leads(const std::string& path) {
  std::error_code error;
  // Past a part that is missing, weakly_canonical drops "x/.." by its spelling, and then does not
  // follow the links that come after it.
  fs::path real = fs::absolute(path, error);
  for (int pass = 0; pass < 2 && !error; ++pass) real = fs::weakly_canonical(real, error);
  return error ? "" : real.native();
}

}  // namespace

FileGrant::FileGrant(FileUse use, const std::vector<std::string>& prefixes)
    : use_(use), outer_(current_grant) {
  for (const std::string& prefix : prefixes) {
    std::string real = prefix.empty() ? "" : where_it_leads(prefix);
    if (real.empty()) continue;
    if (prefix.ends_with('/') && !real.ends_with('/')) real += '/';
    prefixes_.push_back(std::move(real));
  }
  current_grant = this;
}

FileGrant::~FileGrant() { current_grant = outer_; }

bool FileGrant::covers(const std::string& path, FileUse use) const {
  const std::string real = where_it_leads(path);
  return use <= use_ && !real.empty() &&
         std::ranges::any_of(prefixes_, [&](const std::string& prefix) {
           return (real + "/").starts_with(prefix);
         });
}

bool is_permitted(const std::string& path, FileUse use) {
  const Allowance* allowance = Allowance::current();
  if (allowance == nullptr) return true;
  if (current_grant == nullptr) return allowance->allows_files();
  return (use == FileUse::kRead && allowance->allows_files()) || current_grant->covers(path, use);
}

void check_permitted(const std::string& path, FileUse use) {
  if (is_permitted(path, use)) return;
  fail(Code::kPermissionDenied, "cannot {} '{}': {}", use == FileUse::kRead ? "read" : "write",
       path,
       Allowance::current()->allows_files()
           ? "a model may write nothing while it loads, and only its checkpoint while it is saved"
           : "this session allows no files");
}

}  // namespace tailrace
