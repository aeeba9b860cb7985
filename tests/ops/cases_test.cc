// One test for each .cases file, and two that no op or gradient rule goes without a test.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>

#include "graph/registry.h"
#include "ops/trial.h"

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
  for (const char* ending : {".cc", ".h"}) {
    for (const std::string& path : test_files(ending)) sources += contents(path);
  }

  std::string untested;
  for (const std::string& op : runnable_op_names()) {
    if (!in_cases.contains(op) && sources.find('"' + op + '"') == std::string::npos) {
      untested += " " + op;
    }
  }
  EXPECT_EQ(untested, "");
}

// Stops a rule at its first question.
class NoForwardNode final : public Backprop {
 public:
  int num_inputs() const override { refuse(); }
  int num_outputs() const override { refuse(); }
  Value x(int /*index*/) override { refuse(); }
  Value y(int /*index*/) override { refuse(); }
  Gradient incoming(int /*index*/) override { refuse(); }
  Value dy(int /*index*/) override { refuse(); }
  bool wants(int /*index*/) const override { refuse(); }
  std::string source() const override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw Error(Code::kUnknown, "there is no forward node"); }
};

// Whether the rule answers "none" without a look at the node. `example` is statements that end with
// the op, and give it its attributes; without any it has the defaults.
bool passes_no_gradient(const OpType& type, std::span<const Statement> example) {
  Attrs attrs;
  for (const AttrRule& rule : type.signature().attrs) {
    if (rule.default_value) attrs.set(rule.name, *rule.default_value);
  }
  if (!example.empty()) attrs = Trial(example, Feeding::kConstants).last.attrs();
  try {
    const OpCode& code = type.code();
    const std::unique_ptr<const Op, void (*)(const Op*)> op(code.create(attrs), code.destroy);
    NoForwardNode backprop;
    return std::ranges::none_of(code.gradient(*op, backprop),
                                [](const Gradient& each) { return !!each; });
  } catch (const Error&) {
    return false;
  }
}

constexpr auto kWithoutDerivative =
    // The rule is an error that says why there is no gradient.
    "FFTND IFFTND IRFFTND RFFTND IgammaGradA PreventGradient RandomGammaGrad "
    // The rule passes nothing, but they run only in Python, so no case shows their attributes.
    "EagerPyFunc PyFunc PyFuncStateless "
    // Straight through a step function.
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
    "QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 "
    "QuantizeAndDequantizeV4Grad "
    // How a sample moves at a fixed quantile, which is not how it moves at a fixed seed.
    "RandomGamma StatelessParameterizedTruncatedNormal StatelessRandomGammaV2 "
    "StatelessRandomGammaV3";

TEST(Coverage, EveryGradientRuleMeetsFiniteDifferences) {
  std::set<std::string> accounted_for;
  std::istringstream exempt(kWithoutDerivative);
  for (std::string op; exempt >> op;) {
    EXPECT_NE(op_named(op).code().gradient, nullptr) << op;
    accounted_for.insert(op);
  }
  std::map<std::string, std::vector<Statement>> examples;
  for (const std::string& path : test_files(".cases")) {
    for (const Case& test : parse(contents(path))) {
      for (auto at = test.statements.begin(); at != test.statements.end(); ++at) {
        if (test.checks_gradient) accounted_for.insert(at->op);
        if (at->code == Code::kOk) examples.try_emplace(at->op, test.statements.begin(), at + 1);
      }
    }
  }

  std::string unchecked;
  for (const OpType* type : public_ops()) {
    if (type->code().gradient == nullptr || accounted_for.contains(type->name())) continue;
    if (!passes_no_gradient(*type, examples[type->name()])) unchecked += " " + type->name();
  }
  EXPECT_EQ(unchecked, "");
}

}  // namespace
}  // namespace tailrace::cases
