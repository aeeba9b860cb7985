#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/file.h"
#include "support/temporary_folder.h"

namespace tailrace {

inline testing::AssertionResult has(const std::string& text,
                                    const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos)
      return testing::AssertionFailure() << part << " is not in:\n" << text;
  }
  return testing::AssertionSuccess();
}

struct Outcome {
  int exit_code;
  std::string out;
  std::string err;
};

struct Cli : testing::Test {
  // In `arguments`, $DEMO is the demo's folder and $T the test's own.
  Outcome tailrace(const std::string& arguments, const std::string& environment = "") const {
    const auto program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("tailrace");
    const std::string command =
        fmt::format("DEMO=../examples/demo T='{}'; {} '{}' {} >$T/out 2>$T/err", folder / "",
                    environment, program.native(), arguments);
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), read_file(folder / "out"), read_file(folder / "err")};
  }
  void expect_failure(const std::string& arguments, const std::string& text, int exit_code) const {
    const Outcome outcome = tailrace(arguments);
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
    EXPECT_NE(outcome.err.find(text), std::string::npos) << outcome.err;
  }
  std::string output_of(const std::string& arguments) const {
    const Outcome outcome = tailrace(arguments);
    EXPECT_EQ(outcome.exit_code, 0) << arguments << ": " << outcome.err;
    return outcome.out;
  }

  TemporaryFolder folder;
};

}  // namespace tailrace
