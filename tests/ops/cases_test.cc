// One test for each .cases file, and one that no op goes without a test.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "graph/registry.h"
#include "ops/case.h"

namespace tailrace::cases {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> test_files(std::string_view extension) {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(TAILRACE_TESTS_FOLDER)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Runs in a temporary folder, so that cases can write files under relative names.
class Cases : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "tailrace-cases-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    fs::current_path(folder);
  }

  void TearDown() override {
    fs::current_path(home_);
    fs::remove_all(std::exchange(folder, {}));
  }

  static void empty_folder() {
    for (const auto& entry : fs::directory_iterator(folder)) fs::remove_all(entry);
  }

 private:
  static inline fs::path folder;
  fs::path home_ = fs::current_path();
};

TEST_P(Cases, Pass) {
  const std::vector<Case> cases = parse(contents(GetParam()));
  EXPECT_FALSE(cases.empty());
  for (const Case& test : cases) {
    if (const auto failure = check(test, empty_folder)) {
      ADD_FAILURE_AT(GetParam().c_str(), failure->line) << failure->message;
    }
  }
}

std::string family_and_topic(const testing::TestParamInfo<std::string>& file) {
  const fs::path path = file.param;
  return path.parent_path().filename().string() + "_" + path.stem().string();
}

INSTANTIATE_TEST_SUITE_P(, Cases, testing::ValuesIn(test_files(".cases")), family_and_topic);

TEST(Coverage, EveryOpThatRunsHasATest) {
  std::set<std::string> in_cases;
  for (const std::string& path : test_files(".cases")) {
    for (const Case& test : parse(contents(path))) {
      for (const Statement& statement : test.statements) in_cases.insert(statement.op);
    }
  }
  std::string sources;
  for (const std::string& path : test_files(".cc")) sources += contents(path);

  std::string untested;
  for (const std::string& op : runnable_op_names()) {
    if (!in_cases.contains(op) && sources.find('"' + op + '"') == std::string::npos) {
      untested += " " + op;
    }
  }
  EXPECT_EQ(untested, "");
}

}  // namespace
}  // namespace tailrace::cases
