#pragma once

#include <ftw.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/file.h"

namespace tailrace {

/// A new, empty folder that goes away with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    nftw(path_.c_str(), remove, 8, FTW_DEPTH | FTW_PHYS);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  /// The names in it, hidden ones last.
  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const char* pattern : {"*", ".[!.]*"}) {
      for (const std::string& path : matching_paths(*this / pattern)) {
        found.push_back(path.substr(path_.size() + 1));
      }
    }
    return found;
  }

 private:
  std::string path_ = testing::TempDir() + "tailrace-XXXXXX";
};

}  // namespace tailrace
